/** How many bytes may wait for the application before the peer is held back. */
const HIGH_WATER = 4 * 2 ** 20;

/** What an item counts as at least, so that empty ones are bounded too. */
const ITEM_BYTES = 256;

/** What has arrived and not been taken yet, as an async iterable with one reader. */
export class Inbox<T> implements AsyncIterable<T> {
  #items: T[] = [];
  #bytes = 0;
  #reading = false;
  #end?: { readonly error?: Error };
  #arrival?: () => void;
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
    this.#items.push(item);
    this.#bytes += bytes + ITEM_BYTES;
    this.#arrival?.();
  }

  /** Ends the iteration after what it holds, by throwing `error` if there is one. */
  end(error?: Error): void {
    this.#end ??= { error };
    this.#arrival?.();
    this.#room?.resolve();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T, void> {
    if (this.#reading) throw new TypeError("it is already being read");
    this.#reading = true;
    try {
      while (this.#items.length > 0 || !this.#end) {
        if (this.#items.length === 0) await new Promise<void>((resolve) => this.#arrival = resolve);
        const batch = this.#items;
        this.#items = [];
        this.#bytes = 0;
        this.#room?.resolve();
        this.#arrival = this.#room = undefined;
        yield* batch;
      }
      if (this.#end.error) throw this.#end.error;
    } finally {
      this.#reading = false;
      this.#items = [];
      this.end();
      this.#abandoned();
    }
  }
}
