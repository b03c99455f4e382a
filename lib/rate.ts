import type { Clock } from "./clock.ts";

/** Allows so many events a second, and a burst of so many seconds' worth at once. */
export class Rate {
  readonly #clock: Clock;
  readonly #perMs: number;
  readonly #burst: number;
  #left: number;
  #at: number;

  constructor(clock: Clock, { perSecond, burstSeconds }: { perSecond: number; burstSeconds: number }) {
    this.#clock = clock;
    this.#perMs = perSecond / 1000;
    this.#left = this.#burst = perSecond * burstSeconds;
    this.#at = clock.now();
  }

  /** Counts an event, or returns false if it is over the rate. */
  take(): boolean {
    const now = this.#clock.now();
    this.#left = Math.min(this.#burst, this.#left + (now - this.#at) * this.#perMs);
    this.#at = now;
    if (this.#left < 1) return false;
    this.#left--;
    return true;
  }
}
