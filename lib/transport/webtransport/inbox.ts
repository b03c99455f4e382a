/** Streams that wait to be accepted. */

/** A stream that has been read to its end no longer counts against QUIC's limit, so it needs one here. */
const CAPACITY = 256;

/** A queue between one producer that can be asked to pause and one consumer. */
export class Inbox<T> {
  #items: T[] = [];
  #ended = false;
  #taker?: (item: T | null) => void;
  #resume?: () => void;

  /** Adds `item`, unless the inbox has ended. */
  put(item: T): void {
    const taker = this.#taker;
    this.#taker = undefined;
    if (taker) taker(item);
    else if (!this.#ended) this.#items.push(item);
  }

  /** The oldest item, or `null` once the inbox has ended. */
  take(): Promise<T | null> {
    const item = this.#items.shift();
    if (this.#items.length < CAPACITY) this.#resume?.();
    if (item !== undefined || this.#ended) return Promise.resolve(item ?? null);
    return new Promise((resolve) => this.#taker = resolve);
  }

  /** Something to wait for while the inbox is full. */
  room(): Promise<void> | undefined {
    return this.#items.length < CAPACITY ? undefined : new Promise((resolve) => this.#resume = resolve);
  }

  /** Drops what is waiting and releases both sides. */
  end(): void {
    this.#ended = true;
    this.#items = [];
    this.#taker?.(null);
    this.#taker = undefined;
    this.#resume?.();
  }
}
