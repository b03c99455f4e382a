import type { ReceiveStream } from "../connection.ts";

/**
 * A stream that is read before anybody has taken it, so that its bytes can be counted. Left unread, it would fill its
 * flow control window.
 */
export class ReadAhead implements ReceiveStream {
  readonly #stream: ReceiveStream;
  /** The reads whose outcome has not been passed on, oldest first. Only the last can be under way. */
  readonly #reads: Promise<Uint8Array | null>[] = [];
  #taken = false;

  /** @param more Is told the size of each chunk, and says whether to read another. */
  constructor(stream: ReceiveStream, more: (bytes: number) => boolean) {
    this.#stream = stream;
    this.#run(more);
  }

  read(): Promise<Uint8Array | null> {
    this.#taken = true;
    return this.#reads.shift() ?? this.#stream.read();
  }

  stop(code: number): void {
    this.#taken = true;
    this.#reads.length = 0;
    this.#stream.stop(code);
  }

  async #run(more: (bytes: number) => boolean): Promise<void> {
    while (!this.#taken) {
      const read = this.#stream.read();
      this.#reads.push(read);
      // A failure is passed on by `read`.
      const chunk = await read.catch(() => null);
      if (!chunk || !more(chunk.length)) return;
    }
  }
}
