/** The receiving half of a stream on the in-memory link. */

import { type ReceiveStream, StreamError } from "../../../lib/transport/connection.ts";
import { ByteQueue } from "./queues.ts";

/** What a {@linkcode Receiver} is joined to. */
export interface ReceiverOptions {
  readonly slice: number;
  readonly resets: boolean;
  /** Widens the sender's window. */
  readonly sendWindow: (count: number) => void;
  readonly sendStop: (code: number) => void;
  /** The stream's end has arrived, and the reader has seen it or has stopped. */
  readonly done: () => void;
}

/** Holds what has arrived until it is read. */
export class Receiver implements ReceiveStream {
  readonly #options: ReceiverOptions;
  readonly #unread = new ByteQueue();
  #read?: PromiseWithResolvers<Uint8Array | null>;
  #error?: Error;
  /** FIN or RESET_STREAM has arrived. */
  #ended = false;
  #stopped = false;
  /** STOP_SENDING is waiting for more bytes to arrive. */
  #stopHeld = false;
  #done = false;

  constructor(options: ReceiverOptions) {
    this.#options = options;
  }

  read(): Promise<Uint8Array | null> {
    if (this.#read) throw new Error("only one read may wait at a time");
    const read = this.#read = Promise.withResolvers();
    this.#serve();
    return read.promise;
  }

  stop(code: number): void {
    if (this.#stopped) return;
    const { resets, sendStop } = this.#options;
    this.#stopped = true;
    this.#unread.clear();
    if (!this.#ended) {
      if (!resets && this.#read) this.#stopHeld = true;
      else sendStop(resets ? code : 0);
    }
    this.#serve();
  }

  /** A packet of the stream has arrived. */
  dataArrived(bytes: Uint8Array, fin: boolean): void {
    if (this.#error) return;
    this.#ended = fin;
    if (!this.#stopped) this.#unread.push(bytes);
    if (this.#stopHeld && !fin) this.#options.sendStop(0);
    this.#stopHeld = false;
    this.#serve();
  }

  /** RESET_STREAM has arrived. */
  resetArrived(code: number): void {
    if (!this.#error) this.fail(new StreamError(code));
  }

  /** Loses what was not read, and fails present and future reads with `error`. */
  fail(error: Error): void {
    this.#ended = true;
    this.#error = error;
    this.#unread.clear();
    this.#serve();
  }

  #serve(): void {
    const read = this.#read;
    if (read && this.#unread.size > 0) {
      const bytes = this.#unread.take(this.#options.slice);
      this.#read = undefined;
      this.#options.sendWindow(bytes.length);
      return read.resolve(bytes);
    }
    if (read && (this.#stopped || this.#ended)) {
      this.#read = undefined;
      if (this.#error && !this.#stopped) read.reject(this.#error);
      else read.resolve(null);
    }
    if (this.#ended && (read || this.#stopped) && !this.#done) {
      this.#done = true;
      this.#options.done();
    }
  }
}
