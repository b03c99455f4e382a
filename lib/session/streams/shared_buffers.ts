/** A buffer of this size is counted once, however many sessions wait to send it. A smaller one is not worth tracking. */
export const SHARED_BYTES = 128 * 1024;

/** Stands for a large buffer without keeping the buffer alive. */
export interface Share {
  readonly size: number;
  /** How many sessions wait to send the buffer. */
  sessions: number;
}

const shares = new WeakMap<ArrayBufferLike, Share>();

/** The large buffers that one session waits to send. Sessions that wait for the same buffer split its size. */
export class SharedBuffers {
  readonly #claims = new Map<Share, number>();

  /** This session's part of the buffers, in bytes. */
  get bytes(): number {
    return Math.ceil(this.#claims.keys().reduce((sum, { size, sessions }) => sum + size / sessions, 0));
  }

  /** Counts the buffer behind these bytes until `release` is called. */
  claim({ buffer }: Uint8Array): Share {
    let share = shares.get(buffer);
    if (!share) shares.set(buffer, share = { size: buffer.byteLength, sessions: 0 });
    const claims = this.#claims.get(share) ?? 0;
    if (claims === 0) share.sessions++;
    this.#claims.set(share, claims + 1);
    return share;
  }

  release(share: Share): void {
    const claims = this.#claims.get(share) ?? 0;
    if (claims > 1) this.#claims.set(share, claims - 1);
    else if (this.#claims.delete(share)) share.sessions--;
  }

  /** Releases every claim, because the session has ended. */
  clear(): void {
    for (const share of this.#claims.keys()) share.sessions--;
    this.#claims.clear();
  }
}
