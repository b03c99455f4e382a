/** A shaping profile as the Scheduler takes it. Sizes are bytes, rates bytes a second and times milliseconds. */

import type { Matcher } from "./matcher.ts";

/** How much one stream may have waiting, and what happens beyond that. */
export interface QueuePolicy {
  /** The most bytes that may wait. */
  readonly maxBytes: number;
  /** The most Objects that may wait. */
  readonly maxObjects: number;
  /** The most milliseconds for which an Object may wait. */
  readonly maxHold: number;
  /** What happens when one of those bounds is passed. */
  readonly overflow: "shed" | "reliable" | "drop-tail" | "reset";
  /** How long a shed subgroup waits for the next Group before it goes on with its newest Object. */
  readonly resumeAfter: number;
  /** The times that the profile has set to their default values, which then hold as any other value would. */
  readonly restated?: readonly QueueTime[];
}

/** The times of a queue whose defaults give way to small Objects. */
export type QueueTime = "maxHold" | "resumeAfter";

/** A rate that holds from `at` after the profile took effect. */
export interface RateStep {
  /** Milliseconds since the profile took effect. */
  readonly at: number;
  /** Bytes a second. */
  readonly rate: number;
}

/**
 * A link's capacity over time, as the running total of what it could carry. It starts over after the last of its
 * `times`. All the sessions of a profile share it, and none changes it.
 */
export interface BandwidthTrace {
  /** Milliseconds from the start. They ascend, and the first is above 0. */
  readonly times: Uint32Array | Float64Array;
  /** How many units could have been sent by each of the `times`. The last is above 0. */
  readonly totals: Uint32Array | Float64Array;
  /** The bytes in a unit. */
  readonly unit: number;
  /** What is added to the total comes evenly since the time before, but over no more milliseconds than this. */
  readonly spread: number;
}

/** A token bucket. */
export interface BucketSpec {
  /** What classes call it. */
  readonly name: string;
  /** Infinite when it limits nothing. */
  readonly rate: number;
  /** The most bytes that it can save up. */
  readonly burst: number;
  /** Ascending in time. `rate` holds before the first. */
  readonly steps?: readonly RateStep[];
  /** The time after which the steps start over. Without it the last one holds for good. */
  readonly repeat?: number;
  /** Takes the place of `rate`, `steps` and `repeat`. */
  readonly trace?: BandwidthTrace;
}

/** A kind of traffic and its treatment. */
export interface ShapeClass {
  /** What statistics call it. */
  readonly name: string;
  /** Absent when the class takes every Object. */
  readonly match?: Matcher;
  /** Absent when no rate limits the class. */
  readonly bucket?: string;
  /** Under `strict`, higher goes first. */
  readonly rank: number;
  /** Under `weighted`, its share of the bytes. */
  readonly weight: number;
  /** How long each Object is held back. */
  readonly delay: number;
  /** The share of its Objects that are lost at random, from 0 to 1. */
  readonly loss?: number;
  /** By how much an Object's delay varies at random. */
  readonly jitter?: number;
  /** The bounds on each of its streams. */
  readonly queue: QueuePolicy;
}

/** How one session's data is classified, queued and released. */
export interface ShapeProfile {
  /** What tokens, logs and the API call it. */
  readonly name: string;
  /** Fixes the random choices of `loss` and `jitter`. Without it, each session has its own. */
  readonly seed?: number;
  /** Decides among classes that share a bucket, and among those that have none. */
  readonly discipline: "fifo" | "strict" | "weighted";
  /** The queue of Objects that match no class. */
  readonly queue: QueuePolicy;
  /** The rate limits that its classes draw on. */
  readonly buckets: readonly BucketSpec[];
  /** An Object belongs to the first of these that it matches. */
  readonly classes: readonly ShapeClass[];
}

/** The queue of a profile that specifies none. */
export const DEFAULT_QUEUE: QueuePolicy = {
  maxBytes: 2 ** 20,
  maxObjects: 256,
  maxHold: 1000,
  overflow: "shed",
  resumeAfter: 5000,
};

/** Whether a profile has chosen this time, rather than left it to the default. */
export function isChosen(queue: QueuePolicy, time: QueueTime): boolean {
  return queue[time] !== DEFAULT_QUEUE[time] || (queue.restated?.includes(time) ?? false);
}

/** No rates and no classes: the draft's priorities decide, and a subscriber that falls behind returns to live. */
export const UNSHAPED: ShapeProfile = {
  name: "unshaped",
  discipline: "strict",
  queue: DEFAULT_QUEUE,
  buckets: [],
  classes: [],
};

/** As {@linkcode UNSHAPED}, but nothing is dropped. */
export const LOSSLESS: ShapeProfile = {
  ...UNSHAPED,
  name: "lossless",
  queue: { ...DEFAULT_QUEUE, overflow: "reliable" },
};
