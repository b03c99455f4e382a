import { Alarm, type Clock, within } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import type { FullName } from "../../wire/mod.ts";
import type { Subscribers } from "../track/subscribers.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import type { Publishers } from "../track/publishers.ts";
import { NO_PUBLISHER } from "../errors.ts";
import { Backfill, type Interruption, missedRange } from "./backfill.ts";
import type { RemoteRelay } from "./network.ts";

/** The pause before other relays are asked again doubles from the first of these to the second. */
const RETRY_MS = [50, 2000] as const;

/** The scope as the pulls of its tracks see it. */
export interface PullHost {
  readonly clock: Clock;
  /** Milliseconds for which an upstream FETCH may be silent. */
  readonly silence: number;
  readonly upstreamRelay: RemoteRelay | undefined;
  nodesWith(name: FullName): RemoteRelay[];
  catchUp(): Promise<void> | undefined;
}

/**
 * Gets one track from other relays: from every node that lists it, and from upstream if nobody else has it.
 * While its subscribers wait, a subscription is parked at each of those relays.
 */
export class Pull {
  readonly #host: PullHost;
  readonly #name: FullName;
  readonly #members: Subscribers;
  readonly #publishers: Publishers;
  readonly #retry: Alarm;
  /** The routes that have been asked since the track was last wanted anew. */
  #asked = new WeakSet<RemoteRelay>();
  /** The nodes that have gained a publisher since they were last asked. */
  readonly #offered = new WeakSet<RemoteRelay>();
  #pause = 0;
  #retriedAt = -Infinity;

  constructor(host: PullHost, track: { name: FullName; members: Subscribers; publishers: Publishers }) {
    this.#host = host;
    this.#name = track.name;
    this.#members = track.members;
    this.#publishers = track.publishers;
    this.#retry = new Alarm(host.clock, () => this.#park());
  }

  /** The open sessions with those relays. */
  get sessions(): Session[] {
    return this.#relays.flatMap(({ session }) => session ?? []);
  }

  /** Opens sessions with those relays, for a FETCH. Absent if there is nothing to wait for. */
  reach(): Promise<unknown> | undefined {
    const { clock, silence } = this.#host;
    const open = () => this.#relays.filter(({ session }) => !session).map((relay) => relay.open(false));
    const behind = this.#catchUp();
    const waits = behind ? [behind.then(() => Promise.all(open()))] : open();
    return waits.length > 0 ? within(clock, silence, Promise.all(waits)) : undefined;
  }

  /** Asks afresh. This node's own publishers have been asked already. */
  start(): void {
    if (!this.#members.wantedHere) return;
    this.#asked = new WeakSet();
    // A publisher that came to another node a moment ago may not be known here yet.
    const behind = this.#unserved && this.#catchUp();
    if (behind) this.#publishers.through({ grace: 0, open: () => behind.then(() => NO_PUBLISHER) });
    this.proceed();
  }

  /** Asks whoever is next. */
  proceed(): void {
    if (!this.#members.wantedHere) return;
    for (const relay of this.#host.nodesWith(this.#name)) this.#ask(relay);
    const { upstreamRelay } = this.#host;
    if (upstreamRelay && this.#unserved) this.#ask(upstreamRelay);
    if (this.#unserved) this.retry();
  }

  /** A node has listed the track. */
  offer(relay: RemoteRelay): void {
    this.#asked.delete(relay);
    this.#offered.add(relay);
    if (this.#members.wantedHere) this.#ask(relay);
  }

  /** A node has ended the track. The listing of its next publisher may have overtaken that news. */
  ended(relay: RemoteRelay): void {
    if (this.#offered.has(relay) && this.#host.nodesWith(this.#name).includes(relay)) this.offer(relay);
  }

  /** The track is back. From another relay, what was missed comes before what is new. */
  mend(upstream: UpstreamSubscription, interruption: Interruption): void {
    const { log } = upstream;
    const { audience, lossless } = this.#members;
    const range = upstream.relay && audience.size > 0 && missedRange(log, { ...interruption, lossless });
    const { silence } = this.#host;
    const mended = () => void (this.#publishers.live() && (log.awaitedUntil = -Infinity));
    if (range) upstream.holdFor(new Backfill(upstream, { track: this.#name, range, silence })).then(mended);
    else mended();
  }

  /** Asks again after a pause, if anyone is still waiting then. */
  retry(): void {
    if (!this.#members.patient || this.#relays.length === 0) return;
    const now = this.#host.clock.now();
    if (now - this.#retriedAt > 2 * RETRY_MS[1]) this.#pause = 0;
    this.#retry.set(now + this.#pause);
  }

  /** Stops its timer. */
  rest(): void {
    this.#retry.clear();
  }

  get #relays(): RemoteRelay[] {
    return [...this.#host.nodesWith(this.#name), this.#host.upstreamRelay ?? []].flat();
  }

  /** Whether no source is sending for good, or about to answer. */
  get #unserved(): boolean {
    return !this.#publishers.some(({ parked, stale }) => !parked && !stale);
  }

  #catchUp(): Promise<void> | undefined {
    return this.#host.nodesWith(this.#name).length === 0 ? this.#host.catchUp() : undefined;
  }

  #ask(relay: RemoteRelay): void {
    if (this.#asked.has(relay) || this.#publishers.uses(relay)) return;
    this.#asked.add(relay);
    this.#offered.delete(relay);
    this.#publishers.through(relay, { newGroup: this.#members.newGroup });
  }

  #park(): void {
    if (!this.#members.patient || !this.#unserved) return;
    this.#retriedAt = this.#host.clock.now();
    this.#pause = Math.min(2 * this.#pause || RETRY_MS[0], RETRY_MS[1]);
    for (const relay of this.#relays) {
      if (!this.#publishers.uses(relay)) this.#publishers.through(relay, { parked: true });
    }
  }
}
