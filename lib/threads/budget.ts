/** Amounts are kept in units of so many bytes, so that terabytes fit an integer. */
const UNIT = 1024;

/** Each thread's entry has a cache line to itself, so that writing it does not slow the others. */
const STRIDE = 16;

/** Bytes of which several threads may hold so many together. Each is sure of an equal share, and may borrow what is unused. */
export class Budget {
  readonly #held: Uint32Array;
  readonly #index: number;
  readonly #threads: number;

  /** `memory` comes from {@linkcode Budget.allocate}, and `index` is this thread's. */
  constructor(memory: SharedArrayBuffer, index: number) {
    this.#held = new Uint32Array(memory);
    this.#index = index;
    this.#threads = this.#held.length / STRIDE;
  }

  /** The memory of a budget for so many threads. */
  static allocate(threads: number): SharedArrayBuffer {
    return new SharedArrayBuffer(threads * STRIDE * Uint32Array.BYTES_PER_ELEMENT);
  }

  /** Tells the other threads what this one holds. */
  report(bytes: number): void {
    Atomics.store(this.#held, this.#index * STRIDE, Math.ceil(bytes / UNIT));
  }

  /** The part of `total` that this thread can always have. */
  shareOf(total: number): number {
    return total / this.#threads;
  }

  /** The part of `total` that this thread may hold now. A thread that has borrowed must ask again from time to time. */
  allowance(total: number): number {
    let others = 0;
    for (let index = 0; index < this.#threads; index++) {
      if (index !== this.#index) others += Atomics.load(this.#held, index * STRIDE);
    }
    return Math.max(this.shareOf(total), total - others * UNIT);
  }
}
