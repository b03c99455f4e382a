import { add, compareIds, type Id, type IdRange } from "../../wire/mod.ts";

/** One filter's Ranges, and the bit that stands for the filter. */
export interface MarkedRanges {
  readonly ranges: readonly IdRange[];
  readonly bit: bigint;
}

/** Finds all the filters on one field that a value passes, by one binary search. */
export class RangeIndex {
  /** The values at which the answer changes, ascending. */
  readonly #bounds: Id[] = [];
  /** The answer from each bound up to the next. */
  readonly #bits: bigint[] = [];

  constructor(filters: readonly MarkedRanges[]) {
    const flips: { at: Id; bit: bigint }[] = [];
    for (const { ranges, bit } of filters) {
      // A Range may begin where the one before it ends, and that value must flip the bit only once.
      let next: Id = 0;
      for (const { start, end } of ranges) {
        flips.push({ at: start > next ? start : next, bit });
        if (end !== undefined) flips.push({ at: next = add(end, 1), bit });
      }
    }
    for (const { at, bit } of flips.sort((a, b) => compareIds(a.at, b.at))) {
      this.#bounds.push(at);
      this.#bits.push((this.#bits.at(-1) ?? 0n) ^ bit);
    }
  }

  /** The bits of the filters that have the value in a Range. */
  passing(value: Id): bigint {
    let [low, high] = [0, this.#bounds.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#bounds[middle]! <= value) low = middle + 1;
      else high = middle;
    }
    return low === 0 ? 0n : this.#bits[low - 1]!;
  }
}
