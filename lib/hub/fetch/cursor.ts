import { STALL_MS } from "../../session/mod.ts";
import { type Location, type RangeEnd, RequestCode, RequestError } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { RangeFilters } from "../delivery/range_filters.ts";
import type { Deferred, Workload } from "../delivery/workload.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { UpstreamFetches } from "./upstream_fetches.ts";
import type { UpstreamFetch } from "./upstream_fetch.ts";
import { lookUp, type Span } from "./look_up.ts";
import type { FetchOrder } from "./order.ts";
import { Waiters } from "./waiters.ts";

/** Where a response's items come from. */
export interface CursorParts {
  readonly log: TrackLog;
  readonly upstreamFetches: UpstreamFetches;
  readonly order: FetchOrder;
  /** Milliseconds that it may wait for upstream in all: FILL_TIMEOUT, or Infinity. */
  readonly budget: number;
  /** The upstream FETCH that found the range's end, and that brings the Objects there. */
  readonly probe?: UpstreamFetch;
  readonly rangeFilters: RangeFilters;
}

/** What a response does next: send an item, wait to be woken or until a time, or end. */
export type Step = CachedObject | RangeEnd | { readonly waitUntil: number } | "end";

const UNTIL_WOKEN = { waitUntil: Infinity } as const;

/** How many steps it takes to look up and to pass one item. */
const ITEM_STEPS = 2;

/** A response's place in its range: a Location that is looked up again for each item. */
export class FetchCursor {
  readonly #parts: CursorParts;
  readonly #wake: () => void;
  readonly #flow: Deferred;
  readonly #workload: Workload;
  /** Whether the Object at the cursor has been found to pass the filters. */
  #passed = false;
  /** Absent at the end. */
  #at?: Location;
  /** The end of the Locations just passed that are known to be empty. */
  #absentThrough?: Location;
  #fetch?: UpstreamFetch;
  #budget: number;
  #waitingSince?: number;
  /** How long the Object at the cursor has been waited for. */
  #waited = 0;
  /** Set once upstream has failed: the cause with which every later hole is marked. */
  #givenUp?: RangeEnd["cause"];

  constructor(parts: CursorParts, workload: Workload, wake: () => void) {
    this.#workload = workload;
    this.#flow = { wake };
    this.#parts = parts;
    this.#wake = wake;
    this.#at = parts.order.first;
    this.#budget = parts.budget;
    parts.probe?.join(wake);
  }

  /** Whether the last step was to wait for an Object that has yet to come. */
  get awaitsUpstream(): boolean {
    return this.#waitingSince !== undefined;
  }

  /** The next step. Unless the log changes or the session must wait for its turn, it is the same until `pass`. */
  peek(now: number): Step {
    const { log, order, rangeFilters } = this.#parts;
    this.#stopWaiting(now);
    for (let at; (at = this.#at);) {
      const span = lookUp(log, order, at);
      // The SendLoop counts the Objects that are sent, so only filtering and what is passed over are counted here.
      if (span.state === "held" && (this.#passed || rangeFilters.isOpen)) return span.entry;
      if (!this.#workload.allows(this.#flow, ITEM_STEPS)) return UNTIL_WOKEN;
      if (span.state === "held") {
        this.#workload.spend(rangeFilters.steps(span.entry));
        if ((this.#passed = rangeFilters.passes(span.entry))) return span.entry;
        this.pass(at);
      } else if (span.state === "absent") {
        this.pass(span.through);
        // Under a Range Filter an unmarked gap is unknown anyway, and may hold Objects that were left out.
        if (rangeFilters.isOpen) this.#absentThrough = span.through;
      } else {
        this.#passed = false;
        const step = span.state === "arriving" ? this.#arriving(at, now) : this.#unknown(at, span, now);
        // An End of Range covers all since the last item, so Locations known to be empty are marked first.
        return "cause" in step && this.#absentThrough ? mark(this.#absentThrough, "absent") : step;
      }
    }
    return "end";
  }

  /** The next step if the Object that `peek` gave is not to be sent. It must not read as an Object that does not exist. */
  withhold(entry: CachedObject): Exclude<Step, CachedObject | "end"> {
    if (!this.#workload.allows(this.#flow, ITEM_STEPS)) return UNTIL_WOKEN;
    return this.#absentThrough ? mark(this.#absentThrough, "absent") : mark(entry, "unknown");
  }

  /** Moves past an item that has been sent. */
  pass(location: Location): void {
    this.#at = this.#parts.order.after(location);
    this.#absentThrough = undefined;
    this.#waited = 0;
    this.#passed = false;
  }

  close(): void {
    if (this.#waitingSince !== undefined) Waiters.of(this.#parts.log).delete(this.#wake);
    this.#fetch?.leave(this.#wake);
    this.#parts.probe?.leave(this.#wake);
  }

  #arriving(at: Location, now: number): Exclude<Step, CachedObject | "end"> {
    const patience = Math.min(this.#budget, STALL_MS - this.#waited);
    return patience > 0 ? this.#wait(now, patience) : mark(at, "timed-out");
  }

  #unknown(
    at: Location,
    { through, range }: Span & { state: "unknown" },
    now: number,
  ): Exclude<Step, CachedObject | "end"> {
    const { log, upstreamFetches, order, probe } = this.#parts;
    if (this.#budget <= 0) this.#givenUp = "timed-out";
    if (this.#givenUp) {
      this.#follow(undefined);
      return mark(through, this.#givenUp);
    }
    if (!this.#fetch || !this.#settles(this.#fetch, at)) {
      // What the probe brought may have been evicted while the response was busy elsewhere.
      const ownProbe = probe?.covers(at) && (probe.awaits(at) || !probe.stale) ? probe : undefined;
      this.#follow(ownProbe ?? upstreamFetches.hole(log, { at, range, descending: order.descending }));
    }
    const fetch = this.#fetch;
    if (!fetch) return mark(through, "unknown");
    if (fetch.awaits(at)) {
      fetch.hurry();
      return this.#wait(now, this.#budget);
    }
    // A publisher that lacks one range may have the next. One that is silent or broken is not asked again.
    const lacksRange = fetch.answer instanceof RequestError &&
      fetch.answer.code === RequestCode.INVALID_RANGE;
    if (fetch.failed && !lacksRange) return mark(through, this.#givenUp = fetch.cause);
    const descendsPastFetch = fetch.oneGroup && through.group < at.group;
    return mark(fetch.passed(descendsPastFetch ? order.ceiling(at) : through), fetch.cause);
  }

  /** Whether the FETCH decides this Location. A FETCH in the other Group Order cannot say how far a gap reaches. */
  #settles(fetch: UpstreamFetch, at: Location): boolean {
    const sameOrder = fetch.oneGroup || fetch.plan.descending === this.#parts.order.descending;
    return fetch.covers(at) && (sameOrder || fetch.failed || fetch.awaits(at));
  }

  #follow(fetch: UpstreamFetch | undefined): void {
    if (this.#fetch !== this.#parts.probe) this.#fetch?.leave(this.#wake);
    this.#fetch = fetch;
    fetch?.join(this.#wake);
  }

  #wait(now: number, patience: number): { waitUntil: number } {
    this.#waitingSince = now;
    Waiters.of(this.#parts.log).add(this.#wake);
    return { waitUntil: now + patience };
  }

  #stopWaiting(now: number): void {
    if (this.#waitingSince === undefined) return;
    // Timers are not exact, and a sliver of budget that is left over must not start another wait.
    const waited = now - this.#waitingSince + 1e-6;
    this.#budget -= waited;
    this.#waited += waited;
    this.#waitingSince = undefined;
    Waiters.of(this.#parts.log).delete(this.#wake);
  }
}

function mark({ group, object }: Location, cause: RangeEnd["cause"]): RangeEnd {
  return { group, object, cause };
}
