import { within } from "../../clock.ts";
import type { Session } from "../../session/mod.ts";
import {
  compare,
  filterToIntegers,
  type FullName,
  later,
  type Location,
  type LocationFilter,
  type Range,
  RequestCode,
  type RequestError,
} from "../../wire/mod.ts";
import { BTree } from "../cache/btree.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { NO_PUBLISHER } from "../errors.ts";
import { isWithin, type Reach, reaches } from "../reach.ts";
import type { Publishers } from "../track/publishers.ts";
import type { Routing } from "../track/routing.ts";
import { type FetchPlan, UpstreamFetch } from "./upstream_fetch.ts";

/** How many of the FETCHes that are nearest before a Location are considered for sharing. */
const NEAREST = 8;

/** How long another thread may take to answer from its cache. */
const CROSSING_MS = 100;

/** Where a FETCH has got to. The serial tells FETCHes at one Location apart. */
interface Place extends Location {
  readonly serial: number;
}

/** One track's upstream FETCHes, which all requests that lack the same Objects share. */
export class UpstreamFetches {
  readonly #publishers: Publishers;
  readonly #name: FullName;
  readonly #routing: Routing;
  readonly #reach: Reach;
  readonly #fetches = new Set<UpstreamFetch>();
  readonly #byPlace = new BTree<Place, UpstreamFetch>(
    undefined,
    (a, b) => compare(a, b) || a.serial - b.serial,
  );
  #serials = 0;
  /** The latest probe for each filter and order. */
  readonly #probes = new Map<string, UpstreamFetch>();
  #confirming?: Promise<void>;

  constructor(publishers: Publishers, track: { name: FullName; routing: Routing; reach: Reach }) {
    this.#publishers = publishers;
    this.#name = track.name;
    this.#routing = track.routing;
    this.#reach = track.reach;
  }

  /** The sessions that may be asked: those that are sending, then announcers, then other relays. */
  get candidates(): Session[] {
    const { upstreams, pull } = this.#publishers;
    // One that has been silent for longer may be dead.
    const sending = upstreams.heard.sort((a, b) => b.writer.sentAt - a.writer.sentAt || 0).flatMap((
      { session, distance },
    ) => session?.takesRequests && reaches(this.#reach, distance) ? session : []);
    const relays = sending.length === 0 ? pull.sessions(this.#reach) : [];
    const { namespaces, standby } = this.#routing;
    const announcers = reaches(this.#reach, "local")
      ? standby.serving(this.#name.namespace, namespaces.announcers(this.#name))
      : [];
    const aside = upstreams.established.flatMap(({ role, session }) => role === "heard" ? [] : [session]);
    return [...new Set([...sending, ...announcers, ...relays])].filter((session) =>
      session.takesRequests && !aside.includes(session)
    );
  }

  /**
   * Gets ready to answer for the track's past: dials the other relays that may be asked, and has the cache
   * confirmed if it came from one. Absent if there is nothing to wait for.
   */
  prepare({ cacheOnly = false } = {}): Promise<unknown> | undefined {
    const { upstreams, log, pull } = this.#publishers;
    const unconfirmed = !this.#publishers.live && log.provenance.names.size > 0;
    if (upstreams.upToDate || (cacheOnly && !unconfirmed)) return undefined;
    const dialled = pull.dial(this.#reach);
    if (!unconfirmed) return dialled;
    this.#confirming ??= this.#confirm(log).finally(() => this.#confirming = undefined);
    return Promise.all([dialled, this.#confirming]);
  }

  /** A request's FILL_TIMEOUT, with the time that it takes to read another thread's cache. */
  budgetFor(fillTimeout = Infinity): number {
    const crosses = fillTimeout < CROSSING_MS && this.#publishers.pull.asksThread(this.#reach);
    return crosses ? CROSSING_MS : fillTimeout;
  }

  /** Whether the cache holds what publishers would serve now, or all that is left of a track that has none. */
  get isCurrent(): boolean {
    return this.candidates.length === 0 || this.sessionsFor(this.#publishers.log).length > 0;
  }

  /** The sessions that may be asked for the past of this incarnation, which leaves out newcomers. */
  sessionsFor(log: TrackLog): Session[] {
    return this.candidates.filter((session) => this.#publishers.upstreams.speaksFor(session, log));
  }

  /** Ends every FETCH. */
  abort(cause: RequestError): void {
    for (const fetch of [...this.#fetches]) fetch.abort(cause);
  }

  /** The track has started over. Its old publisher may be dead, so no subscriber waits for an answer that has not come. */
  abandon(log: TrackLog): void {
    for (const fetch of [...this.#fetches]) {
      if (fetch.plan.log === log && !fetch.answer) fetch.abort(NO_PUBLISHER);
    }
  }

  /** A FETCH that is about to bring `at`, or a new one for the range. Absent when there is nobody to ask. */
  hole(
    log: TrackLog,
    { at, range, descending }: { at: Location; range: Range; descending: boolean },
  ): UpstreamFetch | undefined {
    const nearest = this.#byPlace.entriesReversed({ group: at.group, object: at.object, serial: Infinity });
    const running = Iterator.from(nearest).take(NEAREST).map(([, fetch]) => fetch).find((fetch) =>
      fetch.log === log && fetch.approaches(at)
    );
    if (running) return running;
    const sessions = this.#holdersOf(log).filter((each) => log.provenance.firstGroupOf(each) <= at.group);
    const archive = this.#publishers.upstreams.heard.find((upstream) => upstream.archive)?.archive;
    if ((sessions.length === 0 && !archive) || at.group < log.handedOverAt) return undefined;
    const floors = [log.handedOverAt, ...sessions.map((each) => log.provenance.firstGroupOf(each))];
    const start = floors.reduce((start, group) => later(start, { group, object: 0 }), range.start);
    range = { start, end: range.end };
    const manyGroups = range.start.group !== range.end.group;
    return this.#add({
      filter: { kind: "absolute", ...range },
      descending: descending && manyGroups,
      sessions,
      archive,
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

  /** Who may have Objects that the log lacks. A relay at which the track has ended lists it no more, but still caches it. */
  #holdersOf(log: TrackLog): Session[] {
    const sessions = this.sessionsFor(log);
    if (sessions.length > 0) return sessions;
    const { upstreams } = this.#publishers;
    return log.provenance.formerSessions.filter((session) =>
      session.takesRequests && isWithin(this.#reach, { publisher: upstreams.publisherOf(session) })
    );
  }

  /** While no subscription watches, another Sluice relay may go on to a new incarnation unseen, so it is asked. */
  async #confirm(log: TrackLog): Promise<void> {
    const { clock, fetchTimeout } = this.#routing.resources;
    await Promise.all([...log.provenance.names.values()].map(async ({ relay, serial, session }) => {
      if (!session.takesRequests) return;
      const request = session.request({
        kind: "TRACK_STATUS",
        track: this.#name,
        params: { incarnation: { relay, serial } },
      });
      const answer = new Promise<RequestError | void>((resolve) =>
        request.listener = { message: () => resolve(), end: resolve }
      );
      const refusal = await within(clock, fetchTimeout, answer);
      request.finish();
      if (refusal?.code === RequestCode.DOES_NOT_EXIST && log === this.#publishers.log) {
        this.#publishers.distrust();
      }
    }));
  }

  #add(plan: Omit<FetchPlan, "track" | "timeout" | "moved" | "done">, probeKey = ""): UpstreamFetch {
    const serial = this.#serials++;
    let place: Place | undefined;
    const moved = () => {
      if (place) this.#byPlace.delete(place);
      place = fetch.next && { group: fetch.next.group, object: fetch.next.object, serial };
      if (place) this.#byPlace.set(place, fetch);
    };
    const done = () => {
      this.#fetches.delete(fetch);
      if (this.#probes.get(probeKey) === fetch) this.#probes.delete(probeKey);
    };
    const timeout = this.#routing.resources.fetchTimeout;
    const fetch: UpstreamFetch = new UpstreamFetch(this.#publishers, {
      ...plan,
      track: this.#name,
      timeout,
      moved,
      done,
    });
    this.#fetches.add(fetch);
    moved();
    return fetch;
  }
}
