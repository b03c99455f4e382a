import { Buffer } from "node:buffer";

/** The end of a line. */
export const NEWLINE: Uint8Array = Uint8Array.of(0x0a);

/** How many bytes may wait before the writer is held back. */
const HIGH_WATER = 2 ** 20;

/**
 * Standard output for bulk data. Whatever comes during one write goes out together in the next. Writes are
 * asynchronous, since QUIC runs on this thread and a full pipe must not stop it.
 */
export class Output {
  readonly #failure = Promise.withResolvers<void>();
  #parts: Uint8Array[] = [];
  #bytes = 0;
  #writing?: Promise<void>;
  #error?: unknown;

  /** Resolves if nothing more can be written. */
  get failed(): Promise<void> {
    return this.#failure.promise;
  }

  /** Queues the bytes. While too many are waiting, it gives a promise for when they have gone. */
  write(...parts: Uint8Array[]): Promise<void> | undefined {
    if (this.#error) return undefined;
    for (const part of parts) {
      this.#parts.push(part);
      this.#bytes += part.length;
    }
    this.#writing ??= this.#drain();
    return this.#bytes > HIGH_WATER ? this.#writing : undefined;
  }

  /** Waits for what is queued. Rejects if a write failed, unless the reader had merely closed the pipe. */
  async flush(): Promise<void> {
    await this.#writing;
    if (!this.#error || this.#error instanceof Deno.errors.BrokenPipe) return;
    throw new Error(`cannot write to standard output: ${(this.#error as Error).message}`, {
      cause: this.#error,
    });
  }

  async #drain(): Promise<void> {
    // `write` must have stored this promise before it is cleared below.
    await undefined;
    try {
      while (this.#parts.length > 0) {
        let rest: Uint8Array = Buffer.concat(this.#parts);
        this.#parts = [];
        this.#bytes = 0;
        while (rest.length > 0) rest = rest.subarray(await Deno.stdout.write(rest));
      }
    } catch (error) {
      this.#error = error;
      this.#failure.resolve();
    }
    this.#writing = undefined;
  }
}
