/** How many bytes may wait for the application before the peer is held back. */
const HIGH_WATER = 4 * 2 ** 20;

/** What an item counts as at least, so that empty ones are bounded too. */
const ITEM_BYTES = 256;

/** What has arrived and not been taken yet, as an async iterable with one reader. */
export class Inbox<T> implements AsyncIterable<T> {
  #items: T[] = [];
  /** What the reader is working through, last first. */
  #batch: T[] = [];
  #bytes = 0;
  #reading = false;
  #end?: { readonly error?: Error };
  /** The calls of `next` that wait. */
  readonly #takers: ((result: IteratorResult<T, void> | Promise<IteratorResult<T, void>>) => void)[] = [];
  #room?: PromiseWithResolvers<void>;
  readonly #abandoned: () => void;

  /** @param abandoned Called when the reader stops, early or not. */
  constructor(abandoned: () => void) {
    this.#abandoned = abandoned;
  }

  /** While it is full, a promise for when it has room. */
  busy(): Promise<void> | undefined {
    return this.#bytes < HIGH_WATER || this.#end
      ? undefined
      : (this.#room ??= Promise.withResolvers()).promise;
  }

  push(item: T, bytes = 0): void {
    if (this.#end) return;
    if (this.#takers.length > 0) return this.#takers.shift()!({ done: false, value: item });
    this.#items.push(item);
    this.#bytes += bytes + ITEM_BYTES;
  }

  /** Ends the iteration after what it holds, by throwing `error` if there is one. */
  end(error?: Error): void {
    this.#end ??= { error };
    // The reader stops in a turn of its own, and not inside the call that ended it.
    for (const taker of this.#takers.splice(0)) taker(Promise.resolve().then(() => this.#next()));
    this.#room?.resolve();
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

  #next(): Promise<IteratorResult<T, void>> {
    if (this.#batch.length === 0 && this.#items.length > 0) {
      [this.#batch, this.#items] = [this.#items.reverse(), this.#batch];
      this.#bytes = 0;
      this.#room?.resolve();
      this.#room = undefined;
    }
    if (this.#batch.length > 0) return Promise.resolve({ done: false, value: this.#batch.pop()! });
    if (!this.#end) return new Promise((resolve) => this.#takers.push(resolve));
    const { error } = this.#end;
    const done = this.#stop();
    return error ? Promise.reject(error) : Promise.resolve(done);
  }

  #stop(): IteratorResult<T, void> {
    const wasReading = this.#reading;
    this.#reading = false;
    this.#batch = [];
    this.#items = [];
    this.end();
    if (wasReading) this.#abandoned();
    return { done: true, value: undefined };
  }
}
