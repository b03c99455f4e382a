import { join } from "../../bytes.ts";
import { type ReceiveStream, StreamError } from "../connection.ts";
import { Frame, type Outbox, STREAM_WINDOW } from "./frames.ts";

/** Credit is returned once so many bytes have been read, so most streams never return any. */
const CREDIT_BYTES = STREAM_WINDOW / 4;

/** The receiving half of a stream from another thread. */
export class PortReceiveStream implements ReceiveStream {
  readonly #id: number;
  readonly #outbox: Outbox;
  readonly #open: Map<number, PortReceiveStream>;
  #unread: Uint8Array[] = [];
  /** The bytes that have been read, and whose credit has not been returned. */
  #owed = 0;
  /** What follows the unread bytes, once that is known. Without an error it is the end of the stream. */
  #end?: { readonly error?: Error };
  #wake?: () => void;

  /** The stream stays in `open` until its reader has come to the end or can no longer do so. */
  constructor(id: number, outbox: Outbox, open: Map<number, PortReceiveStream>) {
    this.#id = id;
    this.#outbox = outbox;
    this.#open = open.set(id, this);
  }

  async read(): Promise<Uint8Array | null> {
    if (this.#unread.length === 0 && !this.#end) await new Promise<void>((resolve) => this.#wake = resolve);
    this.#wake = undefined;
    if (this.#unread.length > 0) return this.#take();
    this.#open.delete(this.#id);
    if (this.#end?.error) throw this.#end.error;
    return null;
  }

  stop(code: number): void {
    if (!this.#end) this.#outbox.send({ type: Frame.STOP, id: this.#id, value: code });
    this.discard();
  }

  /** Takes bytes that the peer has written. */
  push(bytes: Uint8Array): void {
    this.#unread.push(bytes);
    this.#wake?.();
  }

  /** The peer has sent FIN, or a reset with `code`. Either way the reader first gets all that came before. */
  end(code?: number): void {
    this.#end = { error: code === undefined ? undefined : new StreamError(code) };
    this.#wake?.();
  }

  /** Drops what is unread. Reads then fail with `error`, or find the end of the stream if none is given. */
  discard(error?: Error): void {
    this.#end = { error };
    this.#unread = [];
    this.#open.delete(this.#id);
    this.#wake?.();
  }

  #take(): Uint8Array {
    const bytes = this.#unread.length === 1 ? this.#unread.pop()! : join(this.#unread.splice(0));
    this.#owed += bytes.length;
    if (this.#owed >= CREDIT_BYTES && !this.#end) {
      this.#outbox.send({ type: Frame.CREDIT, id: this.#id, value: this.#owed });
      this.#owed = 0;
    }
    return bytes;
  }
}
