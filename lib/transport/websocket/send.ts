/** The sending half of a QMux stream. */

import { type SendStream, STREAM_FINISHED, StreamError } from "../connection.ts";
import { ignore } from "../ignore.ts";
import { join } from "../../bytes.ts";
import { translate } from "../web_streams.ts";
import { NOT_WAITING, type Outbox, type Sender } from "./outbox.ts";

/** The most bytes that are sent in one turn. They fit one frame, whatever its stream ID and offset. */
const SLICE = 16_350;

/** One call of `write`. */
interface Write {
  /** What has not been handed to the library yet. */
  bytes: Uint8Array;
  readonly resolve: () => void;
  readonly reject: (error: Error) => void;
  next?: Write;
}

/** What a {@linkcode QmuxSend} is given by its connection. */
export interface SendOptions {
  readonly outbox: Outbox;
  readonly order: number;
  /** Resets the stream even while a frame of it waits for credit, which the library's `abort` would wait for. */
  readonly forceReset?: (code: number) => void;
  /** Told when a frame is found waiting for credit, with a promise for the end of the wait. */
  readonly onBlocked?: (over: Promise<void>) => void;
}

/** A {@linkcode SendStream} that sends a slice at a time, when the outbox says so. */
export class QmuxSend implements SendStream, Sender {
  index = NOT_WAITING;
  turn = 0;
  order: number;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #options: SendOptions;
  /** The unresolved writes, as a list. */
  #first?: Write;
  #last?: Write;
  #sending = false;
  /** Resolves when the latest frame has left the library, or has failed. */
  #passage?: Promise<void>;
  /** Why nothing more can be written. */
  #ended?: Error;
  /** Whether nothing more will be sent. */
  #over = false;
  #listeners?: ((code: number) => void)[];

  constructor(stream: WritableStream<Uint8Array>, options: SendOptions) {
    this.#writer = stream.getWriter();
    this.#options = options;
    this.order = options.order;
    this.#writer.closed.catch(this.#failed);
  }

  write(bytes: Uint8Array): Promise<void> {
    if (this.#ended) return Promise.reject(this.#ended);
    return new Promise((resolve, reject) => {
      const write = { bytes, resolve, reject, next: undefined };
      if (this.#first) this.#last!.next = write;
      else this.#first = write;
      this.#last = write;
      this.#askTurn();
    });
  }

  finish(): void {
    if (this.#ended) return;
    this.#ended = STREAM_FINISHED;
    this.#listeners = undefined;
    this.#askTurn();
  }

  reset(code: number): void {
    if (this.#over) return;
    this.#fail(STREAM_FINISHED);
    if (this.#sending && this.#options.forceReset) this.#options.forceReset(code);
    else this.#writer.abort({ streamErrorCode: code }).catch(ignore);
  }

  setOrder(order: number): void {
    this.order = order;
    if (this.index !== NOT_WAITING) this.#options.outbox.add(this);
  }

  onStop(listener: (code: number) => void): void {
    const ended = this.#ended;
    if (ended instanceof StreamError) queueMicrotask(() => listener(ended.code));
    if (!ended) (this.#listeners ??= []).push(listener);
  }

  send(): boolean {
    this.#sending = true;
    this.#over = !this.#first;
    const sent = this.#first ? this.#writer.write(this.#slice()) : this.#writer.close();
    // The cause of a failure is on the writer's `closed`.
    this.#passage = sent.then(this.#sent, () => this.#options.outbox.done(this));
    return true;
  }

  blocked(): void {
    // While a write is pending, STOP_SENDING shows only here.
    this.#writer.ready.catch(this.#failed);
    this.#options.onBlocked?.(this.#passage!);
  }

  #askTurn(): void {
    if (!this.#sending && !this.#over && (this.#first || this.#ended)) this.#options.outbox.add(this);
  }

  /** Takes the next bytes, joining small writes into one frame. */
  #slice(): Uint8Array {
    const parts = [];
    for (let write = this.#first, room = SLICE; write && room > 0; write = write.next) {
      const part = write.bytes.subarray(0, room);
      write.bytes = write.bytes.subarray(part.length);
      room -= part.length;
      parts.push(part);
    }
    return parts.length === 1 ? parts[0]! : join(parts);
  }

  readonly #sent = (): void => {
    this.#sending = false;
    for (; this.#first?.bytes.length === 0; this.#first = this.#first.next) this.#first.resolve();
    if (!this.#first) this.#last = undefined;
    this.#askTurn();
    this.#options.outbox.done(this);
  };

  readonly #failed = (cause: unknown): void => {
    if (!this.#over) this.#fail(translate(cause));
  };

  #fail(error: Error): void {
    this.#over = true;
    this.#ended ??= error;
    this.#options.outbox.remove(this);
    for (; this.#first; this.#first = this.#first.next) this.#first.reject(error);
    if (error instanceof StreamError) {
      for (const listener of this.#listeners ?? []) queueMicrotask(() => listener(error.code));
    }
    this.#last = this.#listeners = undefined;
  }
}
