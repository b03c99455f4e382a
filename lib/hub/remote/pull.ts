import { Backoff } from "../../backoff.ts";
import { Alarm, within } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import type { FullName } from "../../wire/mod.ts";
import { NO_PUBLISHER } from "../errors.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import type { UpstreamSubscriptions } from "../ingest/upstream_subscriptions.ts";
import type { Interest } from "../track/interest.ts";
import { Backfill, type Interruption, missedRange } from "./backfill.ts";
import type { RemoteRelay } from "./network.ts";
import type { RemotePublishers } from "./remote_publishers.ts";

/** The pauses before other relays are asked again. */
const RETRY = { shortest: 50, longest: 2000 } as const;

/**
 * Gets one track from other relays: from every node that lists it, and from upstream if nobody else has it.
 * While its subscribers wait, a subscription is parked at each of those relays, or if the links have no place for
 * that, the relays are asked again every few seconds.
 */
export class Pull {
  readonly #remote: RemotePublishers;
  readonly #name: FullName;
  readonly #interest: Interest;
  readonly #upstreams: UpstreamSubscriptions;
  readonly #retry: Alarm;
  readonly #poll: Alarm;
  /** The relays that have been asked since the track was last wanted anew. */
  #asked = new WeakSet<RemoteRelay>();
  /** The nodes that have gained a publisher since they were last asked. */
  readonly #offered = new WeakSet<RemoteRelay>();
  /** The nodes whose links have failed, which are asked again even while another publisher serves the track. */
  readonly #failed = new WeakSet<RemoteRelay>();
  readonly #backoff = new Backoff(RETRY);
  /** Gives back the track's place among those that may be parked. */
  #unpark?: () => void;
  #retriedAt = -Infinity;

  constructor(
    remote: RemotePublishers,
    track: { name: FullName; interest: Interest; upstreams: UpstreamSubscriptions },
  ) {
    this.#remote = remote;
    this.#name = track.name;
    this.#interest = track.interest;
    this.#upstreams = track.upstreams;
    this.#retry = new Alarm(remote.resources.clock, () => this.#park());
    this.#poll = new Alarm(remote.resources.clock, () => this.start());
  }

  /** The open sessions with those relays. */
  get sessions(): Session[] {
    return this.#relays.flatMap(({ session }) => session ?? []);
  }

  /** Opens sessions with those relays, for a FETCH. Absent if there is nothing to wait for. */
  dial(): Promise<unknown> | undefined {
    const { clock, fetchTimeout } = this.#remote.resources;
    const open = () => this.#relays.filter(({ session }) => !session).map((relay) => relay.open(false));
    const behind = this.#catchUp();
    const waits = behind ? [behind.then(() => Promise.all(open()))] : open();
    return waits.length > 0 ? within(clock, fetchTimeout, Promise.all(waits)) : undefined;
  }

  /** The track is wanted anew, or has lost its publisher `except`, so every other relay may be asked again. */
  start(except?: RemoteRelay): void {
    if (!this.#interest.wants("remote")) return;
    this.#asked = new WeakSet(except && [except]);
    // A publisher that came to another node a moment ago may not be known here yet.
    const behind = this.#unserved && this.#catchUp();
    if (behind) this.#upstreams.through({ grace: 0, open: () => behind.then(() => NO_PUBLISHER) });
    this.proceed();
  }

  /** Asks the nodes that have not been asked yet, and then upstream if no other publisher may serve the track. */
  proceed(): void {
    if (!this.#interest.wants("remote")) return;
    for (const relay of this.#remote.nodesWith(this.#name)) this.#ask(relay);
    const { upstreamRelay } = this.#remote;
    if (upstreamRelay && this.#unserved) this.#ask(upstreamRelay);
    if (this.#unserved) this.retry();
  }

  /** A node has listed the track. */
  offer(relay: RemoteRelay): void {
    this.#asked.delete(relay);
    this.#offered.add(relay);
    if (this.#interest.wants("remote")) this.#ask(relay);
  }

  /** A node has ended the track. The listing of its next publisher may have overtaken that news. */
  ended(relay: RemoteRelay): void {
    if (this.#offered.has(relay) && this.#remote.nodesWith(this.#name).includes(relay)) this.offer(relay);
  }

  /**
   * The track is back. From another relay, what was missed comes before what is new. A node that is new to the track
   * may have only a frozen publisher, so live subscribers get its past only once it sends.
   */
  mend(upstream: UpstreamSubscription, interruption: Interruption & { isNewNode: boolean }): void {
    const { log } = upstream.writer;
    const { subscribers, lossless } = this.#interest;
    const doubts = [...subscribers].flatMap(({ resumeFrom }) => resumeFrom ?? []);
    const range = upstream.relay && subscribers.size > 0 &&
      missedRange(log, { ...interruption, lossless, doubts });
    const { fetchTimeout } = this.#remote.resources;
    const mended = () => void (this.#upstreams.live() && (log.awaitedUntil = -Infinity));
    if (!range) return mended();
    const fill = () => {
      upstream.beforeStream = undefined;
      if (upstream.writer.log !== log) return;
      upstream.holdFor(new Backfill(upstream, { track: this.#name, range, fetchTimeout })).then(mended);
    };
    if (interruption.isNewNode && !lossless) upstream.beforeStream = fill;
    else fill();
  }

  /** Whether a publisher is a node that the track's log has not come from, whose past may be of another incarnation. */
  isNewNode({ relay, params: { incarnation } }: UpstreamSubscription): boolean {
    const isNode = !!relay && relay !== this.#remote.upstreamRelay;
    return isNode && !(incarnation && this.#upstreams.log.provenance.matches(incarnation));
  }

  /** The link to a relay has failed. */
  failed(relay: RemoteRelay): void {
    this.#failed.add(relay);
    this.retry();
  }

  /** Asks again after a pause, if anyone is still waiting then. */
  retry(): void {
    if (!this.#interest.patient || this.#relays.length === 0) return;
    const now = this.#remote.resources.clock.now();
    if (now - this.#retriedAt > 2 * RETRY.longest) this.#backoff.reset();
    this.#retry.set(now + this.#backoff.pause());
  }

  /** Stops its timers. */
  rest(): void {
    this.#retry.clear();
    this.#poll.clear();
    this.unpark();
  }

  /** The track needs no place to wait in any more. */
  unpark(): void {
    this.#unpark?.();
    this.#unpark = undefined;
  }

  get #relays(): RemoteRelay[] {
    return [...this.#remote.nodesWith(this.#name), this.#remote.upstreamRelay ?? []].flat();
  }

  /** Whether no upstream subscription is sending for good, or about to answer. */
  get #unserved(): boolean {
    return !this.#upstreams.some(({ parked, stale }) => !parked && !stale);
  }

  #catchUp(): Promise<void> | undefined {
    return this.#remote.nodesWith(this.#name).length === 0
      ? this.#remote.resources.network.catchUp()
      : undefined;
  }

  #ask(relay: RemoteRelay): void {
    if (this.#asked.has(relay) || this.#upstreams.uses(relay)) return;
    this.#asked.add(relay);
    this.#offered.delete(relay);
    this.#upstreams.through(relay, { newGroup: this.#interest.newGroup });
  }

  #park(): void {
    const failed = this.#remote.nodesWith(this.#name).filter((relay) => this.#failed.delete(relay));
    if (!this.#interest.patient || (!this.#unserved && failed.length === 0)) return;
    this.#retriedAt = this.#remote.resources.clock.now();
    this.#backoff.count();
    if (!this.#unserved) return failed.forEach((relay) => this.offer(relay));
    const { shares } = this.#remote;
    // Subscribers have had their place on the link before, and keep it through an outage.
    const parked = this.#interest.subscribers.wants("remote") ||
      !!(this.#unpark ??= shares.park(this.#interest.waiters));
    if (!parked) return this.#poll.set(shares.nextPoll());
    for (const relay of this.#relays) {
      if (!this.#upstreams.uses(relay)) this.#upstreams.through(relay, { parked });
    }
  }
}
