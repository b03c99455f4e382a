/** Random choices that a seed and a case number repeat. */

import { createHash } from "node:crypto";

export class Dice {
  #state: number;

  constructor(seed: number, index: number) {
    this.#state = createHash("sha256").update(`${seed}/${index}`).digest().readInt32LE() || 1;
  }

  /** A whole number from 0 up to, and not including, `bound`. */
  below(bound: number): number {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return Math.floor((this.#state >>> 0) / 2 ** 32 * bound);
  }

  /** Returns a function that makes the choices from here on come again. */
  mark(): () => void {
    const state = this.#state;
    return () => this.#state = state;
  }

  chance(share = 0.5): boolean {
    return this.below(1e6) < share * 1e6;
  }

  pick<const T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }

  maybe<T>(make: () => T, share = 0.5): T | undefined {
    return this.chance(share) ? make() : undefined;
  }

  /** From none to `most` values. */
  some<T>(most: number, make: () => T): T[] {
    return Array.from({ length: this.below(most + 1) }, make);
  }

  /** Mostly small bytes, which get further into a parser than uniform ones. */
  bytes(most: number): Uint8Array {
    return Uint8Array.from(this.some(most, () => this.below(this.pick([4, 0x40, 0x100]))));
  }
}
