import { Alarm, type Clock, within } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import type { FullName } from "../../wire/mod.ts";
import type { Members } from "../track/members.ts";
import type { Source } from "../ingest/source.ts";
import type { Sources } from "../track/sources.ts";
import { NO_PUBLISHER } from "../verdicts.ts";
import { Backfill, type Interruption, missedRange } from "./backfill.ts";
import type { Route } from "./network.ts";

/** The pause before other relays are asked again doubles from the first of these to the second. */
const RETRY_MS = [50, 2000] as const;

/** The scope as the pulls of its tracks see it. */
export interface PullHost {
  readonly clock: Clock;
  /** Milliseconds for which an upstream FETCH may be silent. */
  readonly silence: number;
  readonly upstream: Route | undefined;
  nodesWith(name: FullName): Route[];
  catchUp(): Promise<void> | undefined;
}

/**
 * Gets one track from other relays: from every node that lists it, and from upstream if nobody else has it.
 * While its subscribers wait, a subscription is parked at each of those relays.
 */
export class Pull {
  readonly #host: PullHost;
  readonly #name: FullName;
  readonly #members: Members;
  readonly #sources: Sources;
  readonly #retry: Alarm;
  /** The routes that have been asked since the track was last wanted anew. */
  #asked = new WeakSet<Route>();
  /** The nodes that have gained a publisher since they were last asked. */
  readonly #offered = new WeakSet<Route>();
  #pause = 0;
  #retriedAt = -Infinity;

  constructor(host: PullHost, track: { name: FullName; members: Members; sources: Sources }) {
    this.#host = host;
    this.#name = track.name;
    this.#members = track.members;
    this.#sources = track.sources;
    this.#retry = new Alarm(host.clock, () => this.#park());
  }

  /** The open sessions with those relays. */
  get sessions(): Session[] {
    return this.#routes.flatMap(({ session }) => session ?? []);
  }

  /** Opens sessions with those relays, for a FETCH. Absent if there is nothing to wait for. */
  reach(): Promise<unknown> | undefined {
    const { clock, silence } = this.#host;
    const open = () => this.#routes.filter(({ session }) => !session).map((route) => route.open(false));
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
    if (behind) this.#sources.through({ grace: 0, open: () => behind.then(() => NO_PUBLISHER) });
    this.proceed();
  }

  /** Asks whoever is next. */
  proceed(): void {
    if (!this.#members.wantedHere) return;
    for (const route of this.#host.nodesWith(this.#name)) this.#ask(route);
    const { upstream } = this.#host;
    if (upstream && this.#unserved) this.#ask(upstream);
    if (this.#unserved) this.retry();
  }

  /** A node has listed the track. */
  offer(route: Route): void {
    this.#asked.delete(route);
    this.#offered.add(route);
    if (this.#members.wantedHere) this.#ask(route);
  }

  /** A node has ended the track. The listing of its next publisher may have overtaken that news. */
  ended(route: Route): void {
    if (this.#offered.has(route) && this.#host.nodesWith(this.#name).includes(route)) this.offer(route);
  }

  /** The track is back. From another relay, what was missed comes before what is new. */
  mend(source: Source, interruption: Interruption): void {
    const { log } = source;
    const { audience, lossless } = this.#members;
    const range = source.route && audience.size > 0 && missedRange(log, { ...interruption, lossless });
    const { silence } = this.#host;
    const mended = () => void (this.#sources.live() && (log.awaitedUntil = -Infinity));
    if (range) source.holdFor(new Backfill(source, { track: this.#name, range, silence })).then(mended);
    else mended();
  }

  /** Asks again after a pause, if anyone is still waiting then. */
  retry(): void {
    if (!this.#members.patient || this.#routes.length === 0) return;
    const now = this.#host.clock.now();
    if (now - this.#retriedAt > 2 * RETRY_MS[1]) this.#pause = 0;
    this.#retry.set(now + this.#pause);
  }

  /** Stops its timer. */
  rest(): void {
    this.#retry.clear();
  }

  get #routes(): Route[] {
    return [...this.#host.nodesWith(this.#name), this.#host.upstream ?? []].flat();
  }

  /** Whether no source is sending for good, or about to answer. */
  get #unserved(): boolean {
    return !this.#sources.some(({ parked, stale }) => !parked && !stale);
  }

  #catchUp(): Promise<void> | undefined {
    return this.#host.nodesWith(this.#name).length === 0 ? this.#host.catchUp() : undefined;
  }

  #ask(route: Route): void {
    if (this.#asked.has(route) || this.#sources.uses(route)) return;
    this.#asked.add(route);
    this.#offered.delete(route);
    this.#sources.through(route, { newGroup: this.#members.newGroup });
  }

  #park(): void {
    if (!this.#members.patient || !this.#unserved) return;
    this.#retriedAt = this.#host.clock.now();
    this.#pause = Math.min(2 * this.#pause || RETRY_MS[0], RETRY_MS[1]);
    for (const route of this.#routes) {
      if (!this.#sources.uses(route)) this.#sources.through(route, { parked: true });
    }
  }
}
