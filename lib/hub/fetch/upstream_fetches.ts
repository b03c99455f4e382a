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
import type { Member } from "../track/subscribers.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { type LegHost, UpstreamFetch } from "./upstream_fetch.ts";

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
export class UpstreamFetches implements LegHost {
  /** Milliseconds for which upstream may be silent. */
  readonly silence: number;
  readonly forNode?: boolean;
  readonly #host: HistoryHost;
  readonly #fetches = new Set<UpstreamFetch>();
  /** The latest probe for each request. */
  readonly #probes = new Map<string, UpstreamFetch>();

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
    for (const fetch of [...this.#fetches]) fetch.abort(cause);
  }

  /** A leg that is about to bring `at`, or a new one for the range. Absent when there is nobody to ask. */
  hole(
    log: TrackLog,
    { at, range, descending }: { at: Location; range: Range; descending: boolean },
  ): UpstreamFetch | undefined {
    for (const fetch of this.#fetches) {
      if (fetch.log === log && fetch.approaches(at)) return fetch;
    }
    const publishers = this.publishers(log);
    if (publishers.length === 0) return undefined;
    const filter = { kind: "absolute", ...range } as const;
    const manyGroups = range.start.group !== range.end.group;
    const fetch = new UpstreamFetch(this, {
      track: this.#host.name,
      filter,
      descending: descending && manyGroups,
      publishers,
      log,
    });
    this.#fetches.add(fetch);
    return fetch;
  }

  /** A leg that also finds out where the range ends, for a track that no subscription keeps up to date. */
  probe(filter: LocationFilter, descending: boolean): UpstreamFetch {
    const key = [descending, filter.kind, ...filterToIntegers(filter)].join();
    const { name: track, log } = this.#host;
    const shared = this.#probes.get(key);
    if (shared && !shared.stale && (shared.log ?? log) === log) return shared;
    const held = { log, largest: log.largest };
    const fetch = new UpstreamFetch(this, { track, filter, descending, publishers: this.candidates, held });
    this.#fetches.add(fetch);
    this.#probes.set(key, fetch);
    return fetch;
  }

  accepted({ plan }: UpstreamFetch, session: Session, ok: Message<"FETCH_OK">): TrackLog {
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

  ended(fetch: UpstreamFetch): void {
    this.#fetches.delete(fetch);
    for (const [key, probe] of this.#probes) if (probe === fetch) this.#probes.delete(key);
  }
}
