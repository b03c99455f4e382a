/** How a bucket's rate goes over time. Times are milliseconds since the profile took effect. */

import type { BandwidthTrace, BucketSpec } from "./profile.ts";

/** Keeps a time that rounding put just before a rate step from getting stuck there, even after years of uptime. */
const NUDGE_MS = 1e-3;

/** Keeps a total that rounding put just above a trace's from waiting out the outage that follows it. */
const NUDGE_BYTES = 1e-2;

/** The tokens that a bucket gains. */
export interface RateSchedule {
  /** How many bytes are gained between two times. It may stop counting at `enough`. */
  gain(from: number, to: number, enough: number): number;
  /** The first time by which `bytes`, more than 0, have been gained since `from`. Infinite if they never are. */
  timeOfGain(from: number, bytes: number): number;
}

/** The schedule that a bucket follows. */
export function scheduleOf(spec: BucketSpec): RateSchedule {
  return spec.trace ? new TraceSchedule(spec.trace) : new StepSchedule(spec);
}

/** A rate, and the few steps that a profile lists. */
class StepSchedule implements RateSchedule {
  readonly #spec: BucketSpec;
  /** The tokens that one cycle of repeating steps adds, so that a long wait need not be computed step by step. */
  readonly #perRepeat: number = 0;

  constructor(spec: BucketSpec) {
    this.#spec = spec;
    const stretches = [{ at: 0, rate: spec.rate }, ...spec.steps ?? []];
    for (const [index, { at, rate }] of stretches.entries()) {
      const length = (stretches[index + 1]?.at ?? spec.repeat ?? at) - at;
      if (length > 0) this.#perRepeat += rate * length / 1000;
    }
  }

  gain(from: number, to: number, enough: number): number {
    let gained = 0;
    for (let time = from; time < to && gained < enough;) {
      const { perMs, until } = this.#stretch(time);
      gained += perMs * (Math.min(until, to) - time);
      time = until;
    }
    return gained;
  }

  timeOfGain(from: number, bytes: number): number {
    let missing = bytes;
    let time = from;
    const { repeat } = this.#spec;
    if (repeat !== undefined && missing > this.#perRepeat) {
      if (this.#perRepeat === 0) return Infinity;
      const whole = Math.ceil(missing / this.#perRepeat) - 1;
      missing -= whole * this.#perRepeat;
      time += whole * repeat;
    }
    while (missing > 0 && time < Infinity) {
      const { perMs, until } = this.#stretch(time);
      if (perMs > 0 && time + missing / perMs <= until) return time + missing / perMs;
      if (perMs > 0) missing -= perMs * (until - time);
      time = until;
    }
    return time;
  }

  /** The rate at `time`, and when it next changes. */
  #stretch(time: number): { perMs: number; until: number } {
    const { rate, steps = [], repeat = Infinity } = this.#spec;
    const elapsed = time + NUDGE_MS;
    const phase = elapsed % repeat;
    const current = steps.findLastIndex((step) => step.at <= phase);
    const until = elapsed - phase + (steps[current + 1]?.at ?? repeat);
    return { perMs: (steps[current]?.rate ?? rate) / 1000, until };
  }
}

/** A trace. Each answer takes at most two binary searches, however many rows or loops it spans. */
class TraceSchedule implements RateSchedule {
  readonly #trace: BandwidthTrace;
  readonly #length: number;
  readonly #perLoop: number;

  constructor(trace: BandwidthTrace) {
    this.#trace = trace;
    this.#length = trace.times.at(-1)!;
    this.#perLoop = trace.totals.at(-1)!;
  }

  gain(from: number, to: number): number {
    const loops = Math.floor(to / this.#length) - Math.floor(from / this.#length);
    return (loops * this.#perLoop + this.#totalAt(to) - this.#totalAt(from)) * this.#trace.unit;
  }

  timeOfGain(from: number, bytes: number): number {
    const { times, totals, unit } = this.#trace;
    const wanted = this.#totalAt(from) + bytes / unit;
    const least = wanted - NUDGE_BYTES / unit;
    const loops = Math.ceil(least / this.#perLoop) - 1;
    const index = firstAtLeast(totals, least - loops * this.#perLoop);
    const excess = Math.max(0, totals[index]! - (wanted - loops * this.#perLoop));
    const early = excess && excess / this.#addedAt(index) * this.#spanOf(index);
    return Math.max(from, (Math.floor(from / this.#length) + loops) * this.#length + times[index]! - early);
  }

  /** The total since the start of the loop that `time` is in. */
  #totalAt(time: number): number {
    const { times, totals } = this.#trace;
    const phase = time - Math.floor(time / this.#length) * this.#length;
    const index = firstAtLeast(times, phase);
    return totals[index]! - this.#addedAt(index) * Math.min(1, (times[index]! - phase) / this.#spanOf(index));
  }

  #addedAt(index: number): number {
    const { totals } = this.#trace;
    return totals[index]! - (index > 0 ? totals[index - 1]! : 0);
  }

  #spanOf(index: number): number {
    const { times, spread } = this.#trace;
    return Math.min(spread, times[index]! - (index > 0 ? times[index - 1]! : 0));
  }
}

/** The index of the first value that is at least `least`, or else of the last. */
function firstAtLeast(ascending: ArrayLike<number>, least: number): number {
  let low = 0;
  for (let high = ascending.length - 1; low < high;) {
    const middle = (low + high) >>> 1;
    if (ascending[middle]! < least) low = middle + 1;
    else high = middle;
  }
  return low;
}
