/** Counts by key, in one thread or across several. */

import { createHash } from "node:crypto";

/** Counts things by a key. */
export interface Counter {
  /** Changes a key's count, and returns the new one. */
  add(key: string, change: number): number;
}

/** The counts of one thread. */
export class LocalCounter implements Counter {
  readonly #counts = new Map<string, number>();

  add(key: string, change: number): number {
    const count = (this.#counts.get(key) ?? 0) + change;
    if (count === 0) this.#counts.delete(key);
    else this.#counts.set(key, count);
    return count;
  }
}

const ROWS = 4;
const COLUMNS = 2 ** 17;
const SEED_BYTES = 16;

/**
 * Counts that threads share without a lock, as a count-min sketch. A key has a cell in each row, and its count is the
 * least of them. That is too high only if the key shares all its cells: among 10,000 keys, for one in 30,000.
 */
export class SharedCounter implements Counter {
  /** Being secret, it keeps a peer from choosing a key that shares another's cells. */
  readonly #seed: Uint8Array;
  readonly #cells: Int32Array;

  /** `memory` comes from {@linkcode SharedCounter.allocate}. */
  constructor(memory: SharedArrayBuffer) {
    this.#seed = new Uint8Array(memory, 0, SEED_BYTES).slice();
    this.#cells = new Int32Array(memory, SEED_BYTES);
  }

  /** The memory of a new counter. */
  static allocate(): SharedArrayBuffer {
    const memory = new SharedArrayBuffer(SEED_BYTES + ROWS * COLUMNS * Int32Array.BYTES_PER_ELEMENT);
    new Uint8Array(memory).set(crypto.getRandomValues(new Uint8Array(SEED_BYTES)));
    return memory;
  }

  add(key: string, change: number): number {
    const hash = createHash("sha256").update(this.#seed).update(key).digest();
    let least = Infinity;
    for (let row = 0; row < ROWS; row++) {
      const cell = row * COLUMNS + hash.readUInt32LE(row * 4) % COLUMNS;
      least = Math.min(least, Atomics.add(this.#cells, cell, change) + change);
    }
    return least;
  }
}
