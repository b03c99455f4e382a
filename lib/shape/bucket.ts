import type { BucketSpec } from "./profile.ts";

/** Keeps a time that rounding put just before a rate step from getting stuck there, even after years of uptime. */
const NUDGE_MS = 1e-3;

/** A token bucket whose rate may follow timed steps. It starts full, and reads no clock. */
export class Bucket {
  readonly #spec: BucketSpec;
  readonly #origin: number;
  /** The tokens that one cycle of repeating steps adds, so that a long wait need not be computed step by step. */
  readonly #perRepeat: number = 0;
  #tokens: number;
  #filledAt: number;

  constructor(spec: BucketSpec, now: number) {
    this.#spec = spec;
    this.#origin = this.#filledAt = now;
    this.#tokens = spec.burst;
    const stretches = [{ at: 0, rate: spec.rate }, ...spec.steps ?? []];
    for (const [index, { at, rate }] of stretches.entries()) {
      const length = (stretches[index + 1]?.at ?? spec.repeat ?? at) - at;
      if (length > 0) this.#perRepeat += rate * length / 1000;
    }
  }

  /**
   * The first time at which `bytes` may go: never, if the rate stays at zero. More than the burst may go once
   * the bucket is full.
   */
  readyAt(bytes: number): number {
    let missing = Math.min(bytes, this.#spec.burst) - this.#tokens;
    let time = this.#filledAt;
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

  /** Charges all of `bytes` at `time`. The bucket goes into debt if it holds fewer tokens. */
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
    const elapsed = time - this.#origin + NUDGE_MS;
    const phase = elapsed % repeat;
    const current = steps.findLastIndex((step) => step.at <= phase);
    const until = this.#origin + (elapsed - phase) + (steps[current + 1]?.at ?? repeat);
    return { perMs: (steps[current]?.rate ?? rate) / 1000, until };
  }
}
