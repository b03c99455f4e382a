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
  resolveFilter,
} from "../../wire/mod.ts";
import type { TrackLog } from "../track_log.ts";
import { Leg, type LegHost } from "./leg.ts";

/** The track as its history sees it. */
export interface HistoryHost {
  readonly clock: Clock;
  readonly name: FullName;
  readonly log: TrackLog;
  /** Whether a publisher's subscription is established. */
  readonly live: boolean;
  publishers(): Session[];
  restart(): void;
  malformed(session: Session, reason: string): void;
}

/** One track's upstream FETCHes, which everyone who lacks the same Objects shares. */
export class History implements LegHost {
  readonly #host: HistoryHost;
  readonly #holes = new Set<Leg>();
  readonly #probes = new Map<string, Leg>();

  /** @param silence Milliseconds for which upstream may be silent. */
  constructor(host: HistoryHost, readonly silence: number) {
    this.#host = host;
  }

  get clock(): Clock {
    return this.#host.clock;
  }

  /** The sessions that may be asked for the past of this incarnation. A newcomer's is another's. */
  publishers(log: TrackLog): Session[] {
    const host = this.#host;
    return log === host.log
      ? host.publishers().filter((session) => host.live || log.publishers.has(session))
      : [];
  }

  /** Ends every leg. */
  abort(): void {
    for (const leg of [...this.#holes, ...this.#probes.values()]) leg.abort();
  }

  /** A leg that is about to bring `at`, or a new one for the range. Absent when there is nobody to ask. */
  hole(
    log: TrackLog,
    { at, range, descending }: { at: Location; range: Range; descending: boolean },
  ): Leg | undefined {
    for (const leg of [...this.#holes, ...this.#probes.values()]) {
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
    this.#holes.add(leg);
    return leg;
  }

  /** A leg that also finds out where the range ends, for a track that no subscription keeps up to date. */
  probe(filter: LocationFilter, descending: boolean): Leg {
    const key = [descending, filter.kind, ...filterToIntegers(filter)].join();
    const plan = { track: this.#host.name, filter, descending, publishers: this.#host.publishers() };
    const leg = this.#probes.get(key) ?? new Leg(this, plan);
    this.#probes.set(key, leg);
    return leg;
  }

  accepted({ plan }: Leg, session: Session, ok: Message<"FETCH_OK">): TrackLog {
    const host = this.#host;
    if (plan.log) return plan.log;
    const { largest, publishers } = host.log;
    if (largest && !host.live) {
      const hasLess = compare(ok.end, earlier(largest, resolveFilter(plan.filter, undefined).end)) < 0;
      if (hasLess || !publishers.has(session)) host.restart();
    }
    const { log } = host;
    log.publishers.add(session);
    log.advance(ok.end);
    if (!host.live) log.properties = ok.properties;
    if (ok.endOfTrack) log.final = ok.end;
    return log;
  }

  malformed(session: Session, reason: string): void {
    this.#host.malformed(session, reason);
  }

  ended(leg: Leg): void {
    this.#holes.delete(leg);
    for (const [key, probe] of this.#probes) if (probe === leg) this.#probes.delete(key);
  }
}
