import type { BucketSpec } from "./profile.ts";
import { type RateSchedule, scheduleOf } from "./rate_schedule.ts";

/** A token bucket whose rate may follow timed steps or a trace. It starts full, and reads no clock. */
export class Bucket {
  readonly #burst: number;
  readonly #schedule: RateSchedule;
  readonly #origin: number;
  #tokens: number;
  #filledAt: number;

  constructor(spec: BucketSpec, now: number) {
    this.#schedule = scheduleOf(spec);
    this.#origin = this.#filledAt = now;
    this.#tokens = this.#burst = spec.burst;
  }

  /**
   * The first time at which `bytes` may go: never, if the rate stays at zero. More than the burst may go once
   * the bucket is full.
   */
  readyAt(bytes: number): number {
    const missing = Math.min(bytes, this.#burst) - this.#tokens;
    if (missing <= 0) return this.#filledAt;
    const from = this.#filledAt - this.#origin;
    return this.#filledAt + (this.#schedule.timeOfGain(from, missing) - from);
  }

  /** Charges all of `bytes` at `time`. The bucket goes into debt if it holds fewer tokens. */
  take(bytes: number, time: number): void {
    if (this.#filledAt < time) {
      const room = this.#burst - this.#tokens;
      this.#tokens += Math.min(
        room,
        this.#schedule.gain(this.#filledAt - this.#origin, time - this.#origin, room),
      );
      this.#filledAt = time;
    }
    this.#tokens -= bytes;
  }
}
