/** Each range is this many times as wide as the last, which is also the error of a result. */
const STEP = 1.01;

const LEAST_MS = 0.01;

/** Enough ranges for several minutes. */
const RANGES = 1800;

/** Times in milliseconds, in a fixed amount of memory. */
export class Percentiles {
  readonly #counts = new Float64Array(RANGES);
  #total = 0;

  add(ms: number): void {
    const index = Math.round(Math.log(Math.max(ms, LEAST_MS) / LEAST_MS) / Math.log(STEP));
    this.#counts[Math.min(index, RANGES - 1)]!++;
    this.#total++;
  }

  /** The time that `share` of them do not exceed, or null if there are none. */
  at(share: number): number | null {
    let below = 0;
    const index = this.#counts.findIndex((count) => count > 0 && (below += count) >= share * this.#total);
    return index < 0 ? null : Number((LEAST_MS * STEP ** index).toPrecision(3));
  }
}
