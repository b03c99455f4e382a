/** The bounds of a {@linkcode Backoff}, in milliseconds. */
export interface BackoffOptions {
  /** The pause after the first attempt. */
  readonly shortest: number;
  readonly longest: number;
  /** Cuts each pause by up to half, at random, so that the peers of one relay do not all come back at once. */
  readonly jitter?: boolean;
}

/** The pause between attempts: none before the first, and then doubling from the shortest to the longest. */
export class Backoff {
  readonly #options: BackoffOptions;
  #attempts = 0;

  constructor(options: BackoffOptions) {
    this.#options = options;
  }

  /** How many attempts have been counted since the last reset. */
  get attempts(): number {
    return this.#attempts;
  }

  /** Milliseconds to wait before the next attempt. */
  pause(): number {
    if (this.#attempts === 0) return 0;
    const { shortest, longest, jitter } = this.#options;
    return Math.min(shortest * 2 ** (this.#attempts - 1), longest) * (jitter ? 1 - Math.random() / 2 : 1);
  }

  /** Counts an attempt, which lengthens the pause. */
  count(): void {
    this.#attempts++;
  }

  reset(): void {
    this.#attempts = 0;
  }
}
