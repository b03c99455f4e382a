import { STALL_MS } from "../../session/mod.ts";
import { type Location, type RangeEnd, RequestCode, RequestError } from "../../wire/mod.ts";
import type { Entry } from "../cache/entry.ts";
import type { Sieve } from "../delivery/sieve.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { History } from "./history.ts";
import type { Leg } from "./leg.ts";
import { type Stretch, survey } from "./survey.ts";
import type { Walk } from "./walk.ts";

/** Where a response's items come from. */
export interface CursorParts {
  readonly log: TrackLog;
  readonly history: History;
  readonly walk: Walk;
  /** Milliseconds that it may wait for upstream in all: FILL_TIMEOUT, or Infinity. */
  readonly budget: number;
  /** The leg that found the range's end, and that brings the Objects there. */
  readonly probe?: Leg;
  readonly sieve: Sieve;
}

/** What a response does next: send an item, wait to be woken or until a time, or end. */
export type Step = Entry | RangeEnd | { readonly waitUntil: number } | "end";

/** A response's place in its range: a Location that is looked up again for each item. */
export class FetchCursor {
  readonly #parts: CursorParts;
  readonly #wake: () => void;
  /** Absent at the end. */
  #at?: Location;
  /** The end of the Locations just passed that are known to be empty. */
  #absentThrough?: Location;
  #leg?: Leg;
  #budget: number;
  #waitingSince?: number;
  /** How long the Object at the cursor has been waited for. */
  #waited = 0;
  /** Once upstream has failed it, why everything else that is missing is. */
  #givenUp?: RangeEnd["cause"];

  constructor(parts: CursorParts, wake: () => void) {
    this.#parts = parts;
    this.#wake = wake;
    this.#at = parts.walk.first;
    this.#budget = parts.budget;
    parts.probe?.join(wake);
  }

  /** The next step. It stays the same, as far as the log does, until `pass`. */
  peek(now: number): Step {
    const { log, walk, sieve } = this.#parts;
    this.#stopWaiting(now);
    for (let at; (at = this.#at);) {
      const stretch = survey(log, walk, at);
      if (stretch.state === "held") {
        if (sieve.passes(stretch.entry)) return stretch.entry;
        this.pass(at);
      } else if (stretch.state === "absent") {
        this.pass(stretch.through);
        // Under a Range Filter an unmarked gap is unknown anyway, and may hold Objects that were left out.
        if (sieve.isOpen) this.#absentThrough = stretch.through;
      } else {
        const step = stretch.state === "arriving" ? this.#arriving(at, now) : this.#unknown(at, stretch, now);
        // A marker reaches back to the last item, and would call what is known to be empty unknown.
        return "cause" in step && this.#absentThrough ? mark(this.#absentThrough, "absent") : step;
      }
    }
    return "end";
  }

  /** Moves past an item that has been sent. */
  pass(location: Location): void {
    this.#at = this.#parts.walk.after(location);
    this.#absentThrough = undefined;
    this.#waited = 0;
  }

  close(): void {
    this.#parts.log.unwatch(this.#wake);
    this.#leg?.leave(this.#wake);
    this.#parts.probe?.leave(this.#wake);
  }

  #arriving(at: Location, now: number): Exclude<Step, Entry | "end"> {
    const patience = Math.min(this.#budget, STALL_MS - this.#waited);
    return patience > 0 ? this.#wait(now, patience) : mark(at, "timed-out");
  }

  #unknown(
    at: Location,
    { through, range }: Stretch & { state: "unknown" },
    now: number,
  ): Exclude<Step, Entry | "end"> {
    const { log, history, walk, probe } = this.#parts;
    if (this.#budget <= 0) this.#givenUp = "timed-out";
    if (this.#givenUp) {
      this.#follow(undefined);
      return mark(through, this.#givenUp);
    }
    if (!this.#leg || !this.#settles(this.#leg, at)) {
      // What the probe brought may have been evicted while the response was busy elsewhere.
      const ownProbe = probe?.covers(at) && (probe.awaits(at) || !probe.stale) ? probe : undefined;
      this.#follow(ownProbe ?? history.hole(log, { at, range, descending: walk.descending }));
    }
    const leg = this.#leg;
    if (!leg) return mark(through, "unknown");
    if (leg.awaits(at)) {
      leg.hurry();
      return this.#wait(now, this.#budget);
    }
    // A publisher that lacks one range may have the next. One that is silent or broken is not asked again.
    const lacksRange = leg.answer instanceof RequestError && leg.answer.code === RequestCode.INVALID_RANGE;
    if (leg.failed && !lacksRange) return mark(through, this.#givenUp = leg.cause);
    const descendsPastLeg = leg.oneGroup && through.group < at.group;
    return mark(leg.passed(descendsPastLeg ? walk.ceiling(at) : through), leg.cause);
  }

  /** Whether the leg has the last word on a Location. One in the other order cannot say how far a gap reaches. */
  #settles(leg: Leg, at: Location): boolean {
    const sameOrder = leg.oneGroup || leg.plan.descending === this.#parts.walk.descending;
    return leg.covers(at) && (sameOrder || leg.failed || leg.awaits(at));
  }

  #follow(leg: Leg | undefined): void {
    if (this.#leg !== this.#parts.probe) this.#leg?.leave(this.#wake);
    this.#leg = leg;
    leg?.join(this.#wake);
  }

  #wait(now: number, patience: number): { waitUntil: number } {
    this.#waitingSince = now;
    this.#parts.log.watch(this.#wake);
    return { waitUntil: now + patience };
  }

  #stopWaiting(now: number): void {
    if (this.#waitingSince === undefined) return;
    // Timers are not exact, and a sliver of budget that is left over must not start another wait.
    const waited = now - this.#waitingSince + 1e-6;
    this.#budget -= waited;
    this.#waited += waited;
    this.#waitingSince = undefined;
    this.#parts.log.unwatch(this.#wake);
  }
}

function mark({ group, object }: Location, cause: RangeEnd["cause"]): RangeEnd {
  return { group, object, cause };
}
