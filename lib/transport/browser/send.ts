/** The sending half of a browser's WebTransport stream. */

import { type SendStream, STREAM_FINISHED, StreamError } from "../connection.ts";
import { ignore } from "../ignore.ts";
import { translate } from "../web_streams.ts";

/** The error that makes a browser send `code` in RESET_STREAM or STOP_SENDING. */
export function streamError(code: number): Error {
  const init = { streamErrorCode: code };
  try {
    return new WebTransportError("", init);
  } catch {
    // Chromium's constructor is that of an earlier specification.
    return Reflect.construct(WebTransportError, [init]);
  }
}

/** A {@linkcode SendStream} over a WritableStream. */
export class BrowserSend implements SendStream {
  readonly #stream: WritableStream<Uint8Array> & { sendOrder?: number };
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  #ended = false;

  constructor(stream: WritableStream<Uint8Array>) {
    this.#stream = stream;
    this.#writer = stream.getWriter();
    this.#writer.closed.catch(ignore);
  }

  write(bytes: Uint8Array): Promise<void> {
    if (this.#ended) return Promise.reject(STREAM_FINISHED);
    return this.#writer.write(bytes).catch(this.#failed);
  }

  finish(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#writer.close().catch(ignore);
  }

  reset(code: number): void {
    this.#ended = true;
    this.#writer.abort(streamError(code)).catch(ignore);
  }

  setOrder(order: number): void {
    this.#stream.sendOrder = order;
  }

  onStop(listener: (code: number) => void): void {
    this.#writer.closed.catch((cause) => {
      const error = translate(cause);
      if (!this.#ended && error instanceof StreamError) listener(error.code);
    });
  }

  /** A write that this end's own reset has failed must not pass for one that the peer has stopped. */
  readonly #failed = (cause: unknown): never => {
    throw this.#ended ? STREAM_FINISHED : translate(cause);
  };
}
