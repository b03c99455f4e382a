/** Streams in the shape of the WebTransport API, which `@moq/qmux` has too. */

import { CONNECTION_ENDED, type ReceiveStream, StreamError } from "./connection.ts";
import { ignore } from "./ignore.ts";

/** Turns the error of a failed read or write into one of those that a Connection promises. */
export function translate(error: unknown): Error {
  const code = (error as { streamErrorCode?: unknown } | null)?.streamErrorCode;
  return typeof code === "number" ? new StreamError(code) : CONNECTION_ENDED;
}

/** What to abort or cancel a stream with, so that the peer gets the code. */
export type Reason = (code: number) => unknown;

/** Told how far a {@linkcode WebReceive} has been read. */
export interface ReadListener {
  /** One chunk has been read. */
  consumed(): void;
  /** The stream has been read to its end, has failed or has been stopped. Called once. */
  ended(): void;
}

/** A {@linkcode ReceiveStream} over a ReadableStream. */
export class WebReceive implements ReceiveStream {
  readonly #reader: ReadableStreamDefaultReader<Uint8Array>;
  readonly #listener?: ReadListener;
  readonly #reason: Reason;
  #stopped = false;

  constructor(
    stream: ReadableStream<Uint8Array>,
    listener?: ReadListener,
    reason: Reason = (code) => ({ streamErrorCode: code }),
  ) {
    this.#reason = reason;
    this.#reader = stream.getReader();
    this.#listener = listener;
    const ended = listener?.ended ?? ignore;
    this.#reader.closed.then(ended, ended);
  }

  async read(): Promise<Uint8Array | null> {
    try {
      const { value } = await this.#reader.read();
      if (value) this.#listener?.consumed();
      return value?.length === 0 ? await this.read() : value ?? null;
    } catch (error) {
      if (this.#stopped) return null;
      throw translate(error);
    }
  }

  stop(code: number): void {
    this.#stopped = true;
    this.#reader.cancel(this.#reason(code)).catch(ignore);
  }
}
