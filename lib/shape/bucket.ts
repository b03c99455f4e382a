import type { BucketSpec } from "./profile.ts";

/** A token bucket whose rate may follow timed steps. It starts full, and reads no clock. */
export class Bucket {
  readonly #spec: BucketSpec;
  readonly #origin: number;
  #tokens: number;
  #filledAt: number;

  constructor(spec: BucketSpec, now: number) {
    this.#spec = spec;
    this.#origin = this.#filledAt = now;
    this.#tokens = spec.burst;
  }

  /**
   * The first time at which `bytes` may go: never, if the rate stays at zero. More than the burst may go once
   * the bucket is full.
   */
  readyAt(bytes: number): number {
    let missing = Math.min(bytes, this.#spec.burst) - this.#tokens;
    let time = this.#filledAt;
    const { rate, steps = [] } = this.#spec;
    if (missing > 0 && rate === 0 && steps.every((step) => step.rate === 0)) return Infinity;
    while (missing > 0 && time < Infinity) {
      const { perMs, until } = this.#stretch(time);
      if (perMs > 0 && time + missing / perMs <= until) return time + missing / perMs;
      if (perMs > 0) missing -= perMs * (until - time);
      time = until;
    }
    return time;
  }

  /** Charges all of `bytes` at `time`, into debt if they are more than it holds. */
  take(bytes: number, time: number): void {
    while (this.#filledAt < time) {
      const { perMs, until } = this.#stretch(this.#filledAt);
      const end = this.#tokens >= this.#spec.burst ? time : Math.min(until, time);
      this.#tokens = Math.min(this.#spec.burst, this.#tokens + perMs * (end - this.#filledAt));
      this.#filledAt = end;
    }
    this.#tokens -= bytes;
  }

  /** The rate at `time`, and when it next changes. */
  #stretch(time: number): { perMs: number; until: number } {
    const { rate, steps = [], repeat = Infinity } = this.#spec;
    // The nudge keeps a time that was rounded to just before a change from standing still there.
    const elapsed = time - this.#origin + 1e-6;
    const phase = elapsed % repeat;
    const current = steps.findLastIndex((step) => step.at <= phase);
    const until = this.#origin + (elapsed - phase) + (steps[current + 1]?.at ?? repeat);
    return { perMs: (steps[current]?.rate ?? rate) / 1000, until };
  }
}
