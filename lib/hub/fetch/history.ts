import type { Clock } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import {
  compare,
  earlier,
  filterToIntegers,
  type FullName,
  type Location,
  type LocationFilter,
  type Message,
  type Range,
  type RequestError,
  resolveFilter,
} from "../../wire/mod.ts";
import type { Member } from "../track/members.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { Leg, type LegHost } from "./leg.ts";

/** The track as its history sees it. */
export interface HistoryHost {
  readonly clock: Clock;
  readonly name: FullName;
  readonly log: TrackLog;
  /** Whether a publisher's subscription is established. */
  readonly live: boolean;
  publishers(member: Member): Session[];
  restart(): void;
  malformed(session: Session, reason: string): void;
}

/** One track's upstream FETCHes, which everyone who lacks the same Objects shares. */
export class History implements LegHost {
  /** Milliseconds for which upstream may be silent. */
  readonly silence: number;
  readonly forNode?: boolean;
  readonly #host: HistoryHost;
  readonly #legs = new Set<Leg>();
  /** The latest probe for each request. */
  readonly #probes = new Map<string, Leg>();

  constructor(host: HistoryHost, { silence, forNode }: Member & { readonly silence: number }) {
    this.#host = host;
    this.silence = silence;
    this.forNode = forNode;
  }

  /** The sessions that may be asked at all. */
  get candidates(): Session[] {
    return this.#host.publishers(this);
  }

  get clock(): Clock {
    return this.#host.clock;
  }

  /** The sessions that may be asked for the past of this incarnation. A newcomer's is another's. */
  publishers(log: TrackLog): Session[] {
    return this.candidates.filter((session) => this.speaksFor(session, log));
  }

  speaksFor(session: Session, log: TrackLog): boolean {
    return log === this.#host.log && (this.#host.live || log.publishers.has(session));
  }

  /** Ends every leg. */
  abort(cause: RequestError): void {
    for (const leg of [...this.#legs]) leg.abort(cause);
  }

  /** A leg that is about to bring `at`, or a new one for the range. Absent when there is nobody to ask. */
  hole(
    log: TrackLog,
    { at, range, descending }: { at: Location; range: Range; descending: boolean },
  ): Leg | undefined {
    for (const leg of this.#legs) {
      if (leg.log === log && leg.approaches(at)) return leg;
    }
    const publishers = this.publishers(log);
    if (publishers.length === 0) return undefined;
    const filter = { kind: "absolute", ...range } as const;
    const manyGroups = range.start.group !== range.end.group;
    const leg = new Leg(this, {
      track: this.#host.name,
      filter,
      descending: descending && manyGroups,
      publishers,
      log,
    });
    this.#legs.add(leg);
    return leg;
  }

  /** A leg that also finds out where the range ends, for a track that no subscription keeps up to date. */
  probe(filter: LocationFilter, descending: boolean): Leg {
    const key = [descending, filter.kind, ...filterToIntegers(filter)].join();
    const { name: track, log } = this.#host;
    const shared = this.#probes.get(key);
    if (shared && !shared.stale && (shared.log ?? log) === log) return shared;
    const held = { log, largest: log.largest };
    const leg = new Leg(this, { track, filter, descending, publishers: this.candidates, held });
    this.#legs.add(leg);
    this.#probes.set(key, leg);
    return leg;
  }

  accepted({ plan }: Leg, session: Session, ok: Message<"FETCH_OK">): TrackLog {
    const host = this.#host;
    if (plan.log) {
      if (ok.endOfTrack && compare(ok.end, plan.log.largest ?? ok.end) >= 0) plan.log.final = ok.end;
      return plan.log;
    }
    const { largest, publishers } = host.log;
    if (largest && !host.live) {
      // What was learned after the question went out may be newer than the answer.
      const before = plan.held?.log === host.log ? plan.held.largest : undefined;
      const hasLess = before &&
        compare(ok.end, earlier(before, resolveFilter(plan.filter, undefined).end)) < 0;
      if (hasLess || !publishers.has(session)) host.restart();
    }
    const { log } = host;
    log.publishers.add(session);
    log.advance(ok.end);
    if (!host.live) log.properties = ok.properties;
    if (ok.endOfTrack) log.final = ok.end;
    return log;
  }

  malformed(session: Session, log: TrackLog, reason: string): void {
    if (log === this.#host.log) this.#host.malformed(session, reason);
    else log.condemn();
  }

  ended(leg: Leg): void {
    this.#legs.delete(leg);
    for (const [key, probe] of this.#probes) if (probe === leg) this.#probes.delete(key);
  }
}
