import { type SendStream, STREAM_FINISHED, StreamError } from "../connection.ts";
import { Frame, type Outbox, STREAM_WINDOW } from "./frames.ts";

/** A write of which some bytes wait for credit. */
interface Write {
  bytes: Uint8Array;
  resolve(): void;
  reject(error: Error): void;
}

const TAKEN = Promise.resolve();

/** The sending half of a stream to another thread. */
export class PortSendStream implements SendStream {
  readonly #id: number;
  readonly #outbox: Outbox;
  readonly #open: Map<number, PortSendStream>;
  readonly #blocked: Write[] = [];
  #credit = STREAM_WINDOW;
  /** What further writes fail with. */
  #refusal?: Error;
  #stopCode?: number;
  #onStop?: (code: number) => void;

  /** The stream stays in `open` until it has sent its last frame or has failed. */
  constructor(id: number, outbox: Outbox, open: Map<number, PortSendStream>) {
    this.#id = id;
    this.#outbox = outbox;
    this.#open = open.set(id, this);
  }

  write(bytes: Uint8Array): Promise<void> {
    if (this.#refusal) return Promise.reject(this.#refusal);
    const rest = this.#send(bytes);
    if (!rest) return TAKEN;
    return new Promise((resolve, reject) => this.#blocked.push({ bytes: rest, resolve, reject }));
  }

  finish(): void {
    this.#refusal ??= STREAM_FINISHED;
    if (this.#blocked.length > 0 || !this.#open.delete(this.#id)) return;
    this.#outbox.send({ type: Frame.FIN, id: this.#id });
  }

  reset(code: number): void {
    if (!this.#open.has(this.#id)) return;
    this.#outbox.send({ type: Frame.RESET, id: this.#id, value: code });
    this.fail(STREAM_FINISHED);
  }

  /** Streams share no bandwidth here, so their order means nothing. */
  setOrder(): void {}

  onStop(listener: (code: number) => void): void {
    this.#onStop = listener;
    this.#reportStop();
  }

  /** The peer has read `bytes` more. */
  grant(bytes: number): void {
    this.#credit += bytes;
    for (let write; (write = this.#blocked[0]);) {
      const rest = this.#send(write.bytes);
      if (rest) return void (write.bytes = rest);
      this.#blocked.shift()!.resolve();
    }
    if (this.#refusal) this.finish();
  }

  /** The peer has sent STOP_SENDING. */
  stopped(code: number): void {
    this.#stopCode = code;
    this.#reportStop();
    this.fail(new StreamError(code));
  }

  /** Fails the writes that wait, and all later ones. */
  fail(error: Error): void {
    this.#refusal ??= error;
    this.#open.delete(this.#id);
    for (const { reject } of this.#blocked.splice(0)) reject(error);
  }

  /** Sends as much as the credit allows, and returns the rest if there is any. */
  #send(bytes: Uint8Array): Uint8Array | undefined {
    const length = Math.min(bytes.length, this.#credit);
    const rest = length < bytes.length ? bytes.subarray(length) : undefined;
    this.#credit -= length;
    if (length > 0) {
      this.#outbox.send({ type: Frame.DATA, id: this.#id, bytes: rest ? bytes.subarray(0, length) : bytes });
    }
    return rest;
  }

  /** The listener hears in a microtask, so that it never runs while a message is half read. */
  #reportStop(): void {
    const [listener, code] = [this.#onStop, this.#stopCode];
    if (listener && code !== undefined) queueMicrotask(() => listener(code));
  }
}
