import type { Session } from "../../session/mod.ts";
import {
  filterToIntegers,
  type FullName,
  later,
  type Location,
  type LocationFilter,
  type Range,
  type RequestError,
} from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { type Reach, reaches } from "../reach.ts";
import type { Publishers } from "../track/publishers.ts";
import type { Routing } from "../track/routing.ts";
import { type FetchPlan, UpstreamFetch } from "./upstream_fetch.ts";

/** One track's upstream FETCHes, which all requests that lack the same Objects share. */
export class UpstreamFetches {
  readonly #publishers: Publishers;
  readonly #name: FullName;
  readonly #routing: Routing;
  readonly #reach: Reach;
  readonly #fetches = new Set<UpstreamFetch>();
  /** The latest probe for each filter and order. */
  readonly #probes = new Map<string, UpstreamFetch>();

  constructor(publishers: Publishers, track: { name: FullName; routing: Routing; reach: Reach }) {
    this.#publishers = publishers;
    this.#name = track.name;
    this.#routing = track.routing;
    this.#reach = track.reach;
  }

  /** The sessions that may be asked: those that are sending, then announcers, then other relays. */
  get candidates(): Session[] {
    const { upstreams, pull } = this.#publishers;
    const sending = upstreams.heard.flatMap(({ session, distance }) =>
      session?.takesRequests && reaches(this.#reach, distance) ? session : []
    );
    const relays = sending.length === 0 && reaches(this.#reach, "remote") ? pull.sessions : [];
    const { namespaces, standby } = this.#routing;
    const announcers = standby.serving(this.#name.namespace, namespaces.announcers(this.#name));
    const aside = upstreams.established.flatMap(({ role, session }) => role === "heard" ? [] : [session]);
    return [...new Set([...sending, ...announcers, ...relays])].filter((session) =>
      session.takesRequests && !aside.includes(session)
    );
  }

  /** Dials the other relays that may be asked. Absent if there is nothing to wait for. */
  dial(): Promise<unknown> | undefined {
    return reaches(this.#reach, "remote") ? this.#publishers.pull.dial() : undefined;
  }

  /** The sessions that may be asked for the past of this incarnation, which leaves out newcomers. */
  sessionsFor(log: TrackLog): Session[] {
    return this.candidates.filter((session) => this.#publishers.speaksFor(session, log));
  }

  /** Ends every FETCH. */
  abort(cause: RequestError): void {
    for (const fetch of [...this.#fetches]) fetch.abort(cause);
  }

  /** A FETCH that is about to bring `at`, or a new one for the range. Absent when there is nobody to ask. */
  hole(
    log: TrackLog,
    { at, range, descending }: { at: Location; range: Range; descending: boolean },
  ): UpstreamFetch | undefined {
    const running = this.#fetches.values().find((fetch) => fetch.log === log && fetch.approaches(at));
    if (running) return running;
    const sessions = this.sessionsFor(log);
    if (sessions.length === 0 || at.group < log.handedOverAt) return undefined;
    range = { start: later(range.start, { group: log.handedOverAt, object: 0 }), end: range.end };
    const manyGroups = range.start.group !== range.end.group;
    return this.#add({
      filter: { kind: "absolute", ...range },
      descending: descending && manyGroups,
      sessions,
      log,
    });
  }

  /** A probe: a FETCH that also finds out where the range ends, for a track that no subscription keeps up to date. */
  probe(filter: LocationFilter, descending: boolean): UpstreamFetch {
    const key = [descending, filter.kind, ...filterToIntegers(filter)].join();
    const { log } = this.#publishers;
    const shared = this.#probes.get(key);
    if (shared && !shared.stale && (shared.log ?? log) === log) return shared;
    const probe = this.#add({
      filter,
      descending,
      sessions: this.candidates,
      held: { log, largest: log.largest },
    }, key);
    this.#probes.set(key, probe);
    return probe;
  }

  #add(plan: Omit<FetchPlan, "track" | "timeout" | "done">, probeKey = ""): UpstreamFetch {
    const done = () => {
      this.#fetches.delete(fetch);
      if (this.#probes.get(probeKey) === fetch) this.#probes.delete(probeKey);
    };
    const timeout = this.#routing.resources.fetchTimeout;
    const fetch: UpstreamFetch = new UpstreamFetch(this.#publishers, {
      ...plan,
      track: this.#name,
      timeout,
      done,
    });
    this.#fetches.add(fetch);
    return fetch;
  }
}
