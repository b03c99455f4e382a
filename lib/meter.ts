/** Counts that outlive sessions. They are plain numbers, since some are raised for every Object. */

import { DEFAULT_LIMITS, type Limits } from "./limits.ts";

const OTHER_CAUSES = [
  "unauthorized",
  "expiredToken",
  "malformedToken",
  "authUnavailable",
  "origin",
  "draft",
  "draining",
] as const;

/** Why something was refused: the name of a limit, or another cause. QUIC enforces `streams` unreported. */
export type Cause = Exclude<keyof Limits, "streams"> | typeof OTHER_CAUSES[number];

/** Counts durations by which of a fixed set of ranges they fall into. */
export class Distribution {
  /** The upper ends of the ranges, in milliseconds. One more range takes the rest. */
  static readonly BOUNDS: readonly number[] = [1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000];
  readonly counts: number[] = Array(Distribution.BOUNDS.length + 1).fill(0);
  sum = 0;

  add(ms: number): void {
    const { BOUNDS } = Distribution;
    let index = 0;
    while (index < BOUNDS.length && ms > BOUNDS[index]!) index++;
    this.counts[index]!++;
    this.sum += ms;
  }
}

/** What belongs to the process, and not to one of its relays. */
export const PROCESS_COUNTS = { droppedLogLines: 0 };

/** What one relay has counted since it started. */
export class Meter {
  readonly refusals: Map<Cause, number> = new Map(
    [...Object.keys(DEFAULT_LIMITS).filter((name) => name !== "streams"), ...OTHER_CAUSES]
      .map((cause) => [cause as Cause, 0]),
  );
  readonly received = { objects: 0, bytes: 0 };
  /** Objects of a FETCH or fill that were cached when it was requested, and those that were not. */
  readonly cache = { hits: 0, misses: 0 };
  upstreamFetches = 0;
  /** Times that a publisher has taken a track over from another. */
  takeovers = 0;
  /** Incarnations that have been given up for a new one. */
  restarts = 0;
  /** From a live Object's last byte coming in to its being handed to the transport. */
  readonly transit: Distribution = new Distribution();

  refuse(cause: Cause): void {
    this.refusals.set(cause, this.refusals.get(cause)! + 1);
  }
}
