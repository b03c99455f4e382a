/** How many bytes may wait for the application before the peer is held back. */
const HIGH_WATER = 4 * 2 ** 20;

/** What an item counts as at least, so that empty ones are bounded too. */
const ITEM_BYTES = 256;

/** What has arrived and not been taken yet. Its one reader either iterates over it or calls `take`. */
export class Inbox<T extends NonNullable<unknown>> implements AsyncIterable<T> {
  #items: T[] = [];
  /** The items that the reader is working through, in reverse order so that each is taken with `pop`. */
  #batch: T[] = [];
  #bytes = 0;
  #reading = false;
  #end?: { readonly error?: Error };
  /** The reads that are waiting. Each is given an item, or `null` at the end. */
  readonly #takers: ((item: T | null) => void)[] = [];
  #room?: PromiseWithResolvers<void>;
  readonly #abandoned?: () => void;
  readonly #maxItems: number;

  /** @param abandoned Called when the reader's iteration stops, early or not. */
  constructor(abandoned?: () => void, { maxItems = Infinity } = {}) {
    this.#abandoned = abandoned;
    this.#maxItems = maxItems;
  }

  /** How many items are waiting. */
  get size(): number {
    return this.#items.length + this.#batch.length;
  }

  /** While the inbox is full, a promise for when it has room. */
  busy(): Promise<void> | undefined {
    return this.#full && !this.#end ? (this.#room ??= Promise.withResolvers()).promise : undefined;
  }

  /** Adds `item`, even to a full inbox, unless the inbox has ended. */
  push(item: T, bytes = 0): void {
    if (this.#end) return;
    if (this.#takers.length > 0) return this.#takers.shift()!(item);
    this.#items.push(item);
    this.#bytes += bytes + ITEM_BYTES;
  }

  /** The oldest item, or `null` once the inbox has ended and is empty. */
  take(): Promise<T | null> {
    if (this.#takers.length > 0) throw new TypeError("only one call may wait at a time");
    if (this.size > 0) return Promise.resolve(this.#shift());
    return this.#end ? Promise.resolve(null) : new Promise((resolve) => this.#takers.push(resolve));
  }

  /** Accepts no more items. An iteration ends after those that are waiting, by throwing `error` if given. */
  end(error?: Error): void {
    this.#end ??= { error };
    for (const taker of this.#takers.splice(0)) taker(null);
    this.#room?.resolve();
  }

  /** As `end`, but drops the items that are waiting. */
  close(): void {
    this.#batch = [];
    this.#items = [];
    this.end();
  }

  /** Written by hand, since a generator costs several promises for each item. */
  [Symbol.asyncIterator](): AsyncIterableIterator<T, void> {
    if (this.#reading) throw new TypeError("it is already being read");
    this.#reading = true;
    const iterator: AsyncIterableIterator<T, void> = {
      next: () => this.#next(),
      return: () => Promise.resolve(this.#stop()),
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }

  get #full(): boolean {
    return this.#bytes >= HIGH_WATER || this.size >= this.#maxItems;
  }

  #shift(): T {
    if (this.#batch.length === 0) {
      [this.#batch, this.#items] = [this.#items.reverse(), this.#batch];
      this.#bytes = 0;
    }
    const item = this.#batch.pop()!;
    if (this.#room && !this.#full) {
      this.#room.resolve();
      this.#room = undefined;
    }
    return item;
  }

  #next(): Promise<IteratorResult<T, void>> {
    if (this.size > 0) return Promise.resolve({ done: false, value: this.#shift() });
    if (!this.#end) {
      // At the end the reader stops in a turn of its own, and not inside the call that ended the inbox.
      return new Promise((resolve) =>
        this.#takers.push((value) =>
          resolve(value === null ? Promise.resolve().then(() => this.#next()) : { done: false, value })
        )
      );
    }
    const { error } = this.#end;
    const done = this.#stop();
    return error ? Promise.reject(error) : Promise.resolve(done);
  }

  #stop(): IteratorResult<T, void> {
    const wasReading = this.#reading;
    this.#reading = false;
    this.close();
    if (wasReading) this.#abandoned?.();
    return { done: true, value: undefined };
  }
}
