import { Alarm, type Clock } from "../../clock.ts";

/** A publisher that has sent nothing for this long, while another sends, has gone quiet. */
export const QUIET_MS = 1000;

/** Two healthy publishers of a slow track send at nearly the same time, so the serving one gets this long to follow. */
const SKEW_MS = 250;

/** Notices when the publisher that serves has gone quiet while another is sending. */
export class QuietWatch {
  readonly #clock: Clock;
  readonly #lastSent: () => number;
  readonly #alarm: Alarm;
  /** Before this, the serving publisher cannot be nearly quiet. */
  #notBefore = -Infinity;
  #insists = false;

  /** `lastSent` tells when the serving publisher last sent, and `quiet` is called when another is to take over. */
  constructor(clock: Clock, { lastSent, quiet }: { lastSent(): number; quiet(): void }) {
    this.#clock = clock;
    this.#lastSent = lastSent;
    this.#alarm = new Alarm(clock, () => {
      // Timers are not exact, and a sliver of time must not save the publisher.
      if (clock.now() - lastSent() < QUIET_MS - 1) return this.#insists ? this.insist() : undefined;
      this.clear();
      quiet();
    });
  }

  /** A publisher that is not heard has sent an Object. */
  challenge(): void {
    const now = this.#clock.now();
    if (now < this.#notBefore) return;
    this.#notBefore = this.#lastSent() + QUIET_MS - SKEW_MS;
    if (now >= this.#notBefore) this.#alarm.set(now + SKEW_MS);
  }

  /** A newcomer waits for a decision, which comes as soon as the serving publisher is quiet, or with `clear`. */
  insist(): void {
    this.#insists = true;
    this.#alarm.set(Math.max(this.#lastSent() + QUIET_MS, this.#clock.now()));
  }

  clear(): void {
    this.#insists = false;
    this.#notBefore = -Infinity;
    this.#alarm.clear();
  }
}
