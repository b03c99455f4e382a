/** The sending half of one of Deno's QUIC streams. */

import { type ClosedError, type SendStream, STREAM_FINISHED, StreamError } from "../connection.ts";
import { type ByteWriter, emptyWrite, writerOf } from "./resources.ts";
import { type Checkable, unwatch, watch } from "./stop_check.ts";
import { ignore } from "../ignore.ts";
import { type Half, peerCode, type StreamParent, translate } from "./stream_parent.ts";

/** A {@linkcode SendStream} without resets. */
export class QuicSend implements SendStream, Half, Checkable {
  readonly #stream: Deno.QuicSendStream;
  readonly #writer: ByteWriter;
  readonly #owner: StreamParent;
  /** Why nothing more can be written. */
  #ended?: Error;
  #listeners?: ((code: number) => void)[];
  #checking = false;

  constructor(stream: Deno.QuicSendStream, owner: StreamParent) {
    this.#stream = stream;
    this.#writer = writerOf(stream);
    this.#owner = owner;
    owner.halves.add(this);
  }

  write(bytes: Uint8Array): Promise<void> {
    if (this.#ended) return Promise.reject(this.#ended);
    return this.#writer.write(bytes).catch(this.#writeFailed);
  }

  finish(): void {
    if (this.#end(STREAM_FINISHED)) this.#writer.close().catch(ignore);
  }

  reset(_code: number): void {
    this.finish();
  }

  setOrder(order: number): void {
    if (this.#ended) return;
    try {
      this.#stream.sendOrder = order;
    } catch {
      // Deno frees a failed stream a moment before the failure gets here.
    }
  }

  onStop(listener: (code: number) => void): void {
    const ended = this.#ended;
    if (ended instanceof StreamError) queueMicrotask(() => listener(ended.code));
    if (ended) return;
    (this.#listeners ??= []).push(listener);
    watch(this);
  }

  /** Looks for STOP_SENDING now, for the `onStop` listeners. Returns false if this Deno offers no way. */
  check(): boolean {
    // A check waits behind a blocked write, and more of them would only pile up.
    if (this.#ended || this.#checking) return true;
    const result = emptyWrite(this.#stream);
    if (!result) return false;
    this.#checking = true;
    result.then(() => this.#checking = false, (error) => {
      this.#checking = false;
      if (peerCode(error) === undefined) return;
      // Freeing a stopped stream answers with RESET_STREAM, which returns its credit.
      if (this.#end(translate(this.#owner, error))) this.#writer.close().catch(ignore);
    });
    return true;
  }

  abandon(error: ClosedError): void {
    this.#end(error);
  }

  readonly #writeFailed = (cause: unknown): never => {
    const error = translate(this.#owner, cause);
    this.#end(error);
    throw this.#ended === STREAM_FINISHED ? error : this.#ended;
  };

  #end(reason: Error): boolean {
    if (this.#ended) return false;
    this.#ended = reason;
    this.#owner.halves.delete(this);
    unwatch(this);
    if (reason instanceof StreamError) {
      for (const listener of this.#listeners ?? []) queueMicrotask(() => listener(reason.code));
    }
    this.#listeners = undefined;
    return true;
  }
}
