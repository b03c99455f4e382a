import { Backoff } from "../../backoff.ts";
import { Alarm, within } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import type { FullName } from "../../wire/mod.ts";
import { NO_PUBLISHER } from "../errors.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import type { UpstreamSubscriptions } from "../ingest/upstream_subscriptions.ts";
import { type Distance, type Reach, reaches } from "../reach.ts";
import type { Interest } from "../track/interest.ts";
import { Backfill, type Interruption, missedRange } from "./backfill.ts";
import type { Holdings } from "./holdings.ts";
import type { RemoteRelay } from "./network.ts";
import type { RemotePublishers } from "./remote_publishers.ts";

/** The pauses before other relays are asked again. */
const RETRY = { shortest: 50, longest: 2000 } as const;

/** Where links lead. */
const LINKED: readonly Distance[] = ["sibling", "remote"];

/**
 * Gets one track over links: from every node and thread that lists it, and from upstream if nobody else has it.
 * While its subscribers wait, a subscription is parked at each of those relays, or if the links have no place for
 * that, the relays are asked again every few seconds. None is parked for a thread's publishers, whose listings never fail to come.
 */
export class Pull {
  readonly #remote: RemotePublishers;
  readonly #name: FullName;
  readonly #interest: Interest;
  readonly #upstreams: UpstreamSubscriptions;
  readonly #holdings: Holdings;
  readonly #retry: Alarm;
  readonly #poll: Alarm;
  /** The relays that have been asked since the track was last wanted anew. */
  #asked?: Set<RemoteRelay>;
  /** The nodes that have gained a publisher since they were last asked. */
  readonly #offered = new WeakSet<RemoteRelay>();
  /** The nodes whose links have failed, which are asked again even while another publisher serves the track. */
  readonly #failed = new WeakSet<RemoteRelay>();
  readonly #backoff = new Backoff(RETRY);
  /** Gives back the track's place among those that may be parked. */
  #unpark?: () => void;
  #retriedAt = -Infinity;
  #expected?: RemoteRelay;

  constructor(
    remote: RemotePublishers,
    track: { name: FullName; interest: Interest; upstreams: UpstreamSubscriptions; holdings: Holdings },
  ) {
    this.#remote = remote;
    this.#name = track.name;
    this.#interest = track.interest;
    this.#upstreams = track.upstreams;
    this.#holdings = track.holdings;
    this.#retry = new Alarm(remote.resources.clock, () => this.#park());
    this.#poll = new Alarm(remote.resources.clock, () => this.start());
  }

  /** Whether anyone wants the track who may be served over a link. */
  get isWanted(): boolean {
    return LINKED.some((distance) => this.#interest.wants(distance));
  }

  /** Whether a FETCH with this reach would ask another thread, whose cache is the relay's too. */
  asksThread(reach: Reach): boolean {
    return this.#sources(reach).some(({ isThread }) => isThread);
  }

  /** The open sessions with those that a FETCH with this reach may ask. */
  sessions(reach: Reach): Session[] {
    return this.#sources(reach).flatMap(({ session }) => session ?? []);
  }

  /** Opens sessions with those relays, for a FETCH. Absent if there is nothing to wait for. */
  dial(reach: Reach): Promise<unknown> | undefined {
    const { clock, fetchTimeout } = this.#remote.resources;
    const open = () =>
      this.#sources(reach).filter(({ session }) => !session).map((relay) => relay.open(false));
    const behind = LINKED.flatMap((distance) => reaches(reach, distance) && this.#catchUp(distance) || []);
    const waits = behind.length > 0 ? [Promise.all(behind).then(() => Promise.all(open()))] : open();
    return waits.length > 0 ? within(clock, fetchTimeout, Promise.all(waits)) : undefined;
  }

  /**
   * The track is wanted anew, or has lost its publisher `except`, so every other relay within the reach may be asked
   * again. Those beyond it are not, or two that refuse each other would keep asking.
   */
  start(reach: Reach = "anywhere", except?: RemoteRelay): void {
    if (!this.isWanted) return;
    this.#asked = new Set(this.#asked?.values().filter(({ distance }) => !reaches(reach, distance)));
    if (except) this.#asked.add(except);
    // A publisher that came to another node or thread a moment ago may not be known here yet.
    const unserved = this.#unserved;
    for (const distance of LINKED) {
      const behind = (unserved || distance === "sibling") && reaches(reach, distance) &&
        this.#interest.wants(distance) &&
        this.#catchUp(distance);
      if (behind) {
        this.#upstreams.through({
          distance,
          grace: 0,
          open: () => behind.then(() => NO_PUBLISHER),
        });
      }
    }
    this.proceed();
  }

  /** Asks the nodes that have not been asked yet, and then upstream if no other publisher may serve the track. */
  proceed(): void {
    if (!this.isWanted) return;
    for (const relay of this.#remote.nodesWith(this.#name)) this.#ask(relay);
    // A request that has come over a link may be for a short track, which has ended while the request was on its way.
    for (const reach of ["relay", "outside"] as const) {
      const [holder] = this.#unserved && this.#interest.isPending(reach) ? this.#holders(reach) : [];
      if (holder) this.#ask(holder);
    }
    const { upstreamRelay } = this.#remote;
    if (upstreamRelay && this.#unserved) this.#ask(upstreamRelay);
    if (this.#unserved) this.retry();
  }

  /** A node has listed the track. */
  offer(relay: RemoteRelay): void {
    this.#asked?.delete(relay);
    this.#offered.add(relay);
    if (this.#interest.wants(relay.distance)) this.expect(relay);
    this.#ask(relay);
  }

  /** The track was awaited when this node listed it. If that is a thread, it is asked for the track from its start. */
  expect(relay?: RemoteRelay): void {
    this.#expected = relay?.distance === "sibling" && !this.#upstreams.uses(relay) ? relay : undefined;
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
    const { subscribers } = this.#interest;
    const lossless = this.#interest.isLossless(upstream.distance);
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
    if (!this.#relays.some(({ distance }) => this.#interest.isPatient(distance))) return;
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

  /** Those that may have a publisher, or if none has, the one that has cached the track most lately. */
  #sources(reach: Reach): RemoteRelay[] {
    const relays = this.#relays.filter(({ distance }) => reaches(reach, distance));
    return relays.length > 0 ? relays : this.#holders(reach).slice(0, 1);
  }

  #holders(reach: Reach): RemoteRelay[] {
    return this.#remote.holdersOf(this.#name, this.#holdings.since).filter(({ distance }) =>
      reaches(reach, distance)
    );
  }

  /** Catching up with other nodes takes a round trip, so it is done only for a track that nobody lists. */
  #catchUp(distance: Distance): Promise<void> | undefined {
    const isListed = distance === "remote" && this.#remote.nodesWith(this.#name).length > 0;
    return isListed ? undefined : this.#remote.resources.network.catchUp(distance);
  }

  #ask(relay: RemoteRelay): void {
    if (!this.#interest.wants(relay.distance) || this.#asked?.has(relay) || this.#upstreams.uses(relay)) {
      return;
    }
    (this.#asked ??= new Set()).add(relay);
    this.#offered.delete(relay);
    const fromStart = relay === this.#expected;
    if (fromStart) this.#expected = undefined;
    this.#upstreams.through(relay, { newGroup: this.#interest.newGroup, fromStart });
  }

  #park(): void {
    const awaited = this.#relays.filter(({ distance }) => this.#interest.isPatient(distance));
    const failed = this.#remote.nodesWith(this.#name).filter((relay) =>
      this.#failed.delete(relay) && awaited.includes(relay)
    );
    if (awaited.length === 0 || (!this.#unserved && failed.length === 0)) return;
    this.#retriedAt = this.#remote.resources.clock.now();
    this.#backoff.count();
    if (!this.#unserved) return failed.forEach((relay) => this.offer(relay));
    for (const relay of failed) if (relay.distance === "sibling") this.offer(relay);
    const places = awaited.filter(({ distance }) => distance === "remote");
    if (places.length === 0) return;
    const { shares } = this.#remote;
    // Subscribers have had their place on the link before, and keep it through an outage.
    const parked = this.#interest.subscribers.wants("remote") ||
      !!(this.#unpark ??= shares.park(this.#interest.waiters));
    if (!parked) return this.#poll.set(shares.nextPoll());
    for (const relay of places) {
      if (!this.#upstreams.uses(relay)) this.#upstreams.through(relay, { parked });
    }
  }
}
