/** How many times the allowed silence a response may fall behind the slowest pace. */
const SLACK = 4;

/** The slowest pace that is waited for without end, in bytes a millisecond: 32 kbit/s. */
const SLOWEST_PACE = 4;

/** When to give up on an upstream response, because it is silent or because it only drips. */
export class Patience {
  readonly #silence: number;
  #heardAt = 0;
  #tooSlowAt = 0;
  #received = 0;

  /** @param silence Milliseconds for which upstream may send nothing. */
  constructor(silence: number) {
    this.#silence = silence;
  }

  get deadline(): number {
    return Math.min(this.#heardAt + this.#silence, this.#tooSlowAt);
  }

  /** A wait begins, and the time before it is not held against upstream. */
  begin(now: number): void {
    this.#heardAt = now;
    this.#tooSlowAt = now + SLACK * this.#silence;
  }

  /** Upstream has sent something. `received` is the size of its stream so far. */
  heard(now: number, received: number = this.#received): void {
    const earned = Math.max(0, received - this.#received) / SLOWEST_PACE;
    this.#heardAt = now;
    this.#received = received;
    this.#tooSlowAt = Math.min(this.#tooSlowAt + earned, now + SLACK * this.#silence);
  }
}
