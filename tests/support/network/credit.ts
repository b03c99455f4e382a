/** The stream limit of the in-memory link. */

import type { Path } from "./path.ts";

/** How many more streams of one kind one end may open. */
export class StreamCredit {
  readonly #fromPeer: Path;
  readonly #waiters: (() => void)[] = [];
  #available: number;
  #returns = true;
  #withheld = 0;

  constructor(limit: number, fromPeer: Path) {
    this.#available = limit;
    this.#fromPeer = fromPeer;
  }

  /** Whether the peer returns credit. Turning it on again returns what was withheld. */
  get returns(): boolean {
    return this.#returns;
  }

  set returns(returns: boolean) {
    this.#returns = returns;
    this.#grant();
  }

  /** Waits for the credit for one stream and uses it up. */
  take(): Promise<void> {
    return new Promise((resolve) => {
      this.#waiters.push(resolve);
      this.#serve();
    });
  }

  /** The peer has finished with a stream. */
  release(): void {
    this.#withheld++;
    this.#grant();
  }

  /** Ends all waiting, now and later, so that each opener can find the connection closed. */
  close(): void {
    this.#available = Infinity;
    this.#serve();
  }

  #grant(): void {
    const count = this.#withheld;
    if (!this.#returns || count === 0) return;
    this.#withheld = 0;
    this.#fromPeer.signal(() => {
      this.#available += count;
      this.#serve();
    });
  }

  #serve(): void {
    const served = this.#waiters.splice(0, this.#available);
    this.#available -= served.length;
    for (const resolve of served) resolve();
  }
}
