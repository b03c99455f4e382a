import { type ReceiveStream, type SendStream, STREAM_FINISHED, StreamError } from "./connection.ts";
import { concat } from "./varints.ts";

/** A write waits while the reader has more than this left to read. */
const WINDOW = 256 * 1024;

/** Small writes are joined into one read, up to so many. */
const MAX_JOINED = 256;

/** A write of which some bytes have not been read yet. */
interface Write {
  bytes: Uint8Array;
  /** How many bytes the stream has up to this write's end. */
  readonly end: number;
}

/** One direction of a stream within a process: what is written to it is read from it, with flow control. */
export class Pipe implements SendStream, ReceiveStream {
  readonly #ended: () => void;
  #unread: Write[] = [];
  /** The writes that end beyond the window, oldest first. */
  readonly #blocked: { readonly end: number; resolve(): void; reject(error: Error): void }[] = [];
  #written = 0;
  #read = 0;
  #wake?: () => void;
  #finished = false;
  /** Why nothing more passes: a reset, the connection's end, or STOP_SENDING. */
  #failure?: Error;
  #stopCode?: number;
  #onStop?: (code: number) => void;

  /** `ended` is called when the reader has come to the end or can no longer do so, perhaps more than once. */
  constructor(ended: () => void) {
    this.#ended = ended;
  }

  write(bytes: Uint8Array): Promise<void> {
    if (this.#finished) return Promise.reject(STREAM_FINISHED);
    if (this.#failure) return Promise.reject(this.#failure);
    const end = this.#written += bytes.length;
    if (bytes.length > 0) this.#unread.push({ bytes, end });
    this.#wake?.();
    if (end - this.#read <= WINDOW) return Promise.resolve();
    return new Promise((resolve, reject) => this.#blocked.push({ end, resolve, reject }));
  }

  finish(): void {
    this.#finished = true;
    this.#wake?.();
  }

  reset(code: number): void {
    if (this.#finished && this.#blocked.length === 0) return;
    this.#finished = true;
    for (const { reject } of this.#blocked.splice(0)) reject(STREAM_FINISHED);
    this.#failure ??= new StreamError(code);
    this.#unread = [];
    this.#wake?.();
  }

  /** Streams share no bandwidth here, so their order means nothing. */
  setOrder(): void {}

  onStop(listener: (code: number) => void): void {
    this.#onStop = listener;
    if (this.#stopCode !== undefined) this.#reportStop(this.#stopCode);
  }

  async read(): Promise<Uint8Array | null> {
    while (this.#unread.length === 0 && !this.#finished && !this.#failure) {
      await new Promise<void>((resolve) => this.#wake = resolve);
    }
    this.#wake = undefined;
    if (this.#unread.length > 0) return this.#take();
    this.#ended();
    if (this.#failure && this.#stopCode === undefined) throw this.#failure;
    return null;
  }

  stop(code: number): void {
    if (this.#stopCode !== undefined) return;
    this.#stopCode = code;
    this.#reportStop(code);
    this.fail(new StreamError(code));
  }

  /** Drops what is unread, and fails the writes and the read that wait. */
  fail(error: Error): void {
    this.#failure ??= error;
    this.#unread = [];
    for (const { reject } of this.#blocked.splice(0)) reject(error);
    this.#wake?.();
    this.#ended();
  }

  /** The listener hears in a later microtask, so that neither end ever runs within a call of the other's. */
  #reportStop(code: number): void {
    const listener = this.#onStop;
    if (listener && (!this.#finished || this.#blocked.length > 0)) queueMicrotask(() => listener(code));
  }

  /** The bytes are copied, since the writer may share them and the reader comes to own them. */
  #take(): Uint8Array {
    const limit = this.#read + WINDOW;
    const parts: Uint8Array[] = [];
    let whole = 0;
    for (const write of this.#unread) {
      if (this.#read === limit || parts.length === MAX_JOINED) break;
      const part = write.bytes.subarray(0, limit - this.#read);
      parts.push(part);
      this.#read += part.length;
      if (this.#read === write.end) whole++;
      else write.bytes = write.bytes.subarray(part.length);
    }
    this.#unread.splice(0, whole);
    while (this.#blocked[0] && this.#blocked[0].end - this.#read <= WINDOW) this.#blocked.shift()!.resolve();
    return concat(...parts);
  }
}
