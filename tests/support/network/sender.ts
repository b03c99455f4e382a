/** The sending half of a stream on the in-memory link. */

import type { Clock } from "../../../lib/clock.ts";
import { type SendStream, StreamError } from "../../../lib/transport/connection.ts";
import type { Packet, PacketSource, Path } from "./path.ts";
import { ByteQueue, type SendBuffer } from "./queues.ts";

/** How often the real transport looks for a STOP_SENDING. */
const STOP_POLL_MS = 500;

/** What a {@linkcode Sender} is joined to. */
export interface SenderOptions {
  readonly clock: Clock;
  readonly path: Path;
  readonly buffer: SendBuffer;
  readonly order: number;
  readonly window: number;
  readonly resets: boolean;
  readonly acknowledges: boolean;
  /** Runs at the far end. */
  readonly dataArrived: (bytes: Uint8Array, fin: boolean) => void;
  /** Runs at the far end. */
  readonly resetArrived: (code: number) => void;
  /** FIN or RESET_STREAM has left. */
  readonly done: () => void;
}

interface Write {
  rest: Uint8Array;
  readonly result: PromiseWithResolvers<void>;
}

/** Accepts writes as flow control allows, and hands them to the path in packets. */
export class Sender implements SendStream, PacketSource {
  order: number;
  /** Whether the peer has acknowledged the FIN or the reset. */
  acknowledged = false;
  declare readonly undelivered?: () => boolean;
  readonly #options: SenderOptions;
  readonly #blocked: Write[] = [];
  readonly #unsent = new ByteQueue();
  readonly #stopListeners: ((code: number) => void)[] = [];
  #window: number;
  #finishing = false;
  #done = false;
  #error?: Error;
  #stopCode?: number;

  constructor(options: SenderOptions) {
    this.#options = options;
    this.order = options.order;
    this.#window = options.window;
    if (options.acknowledges) this.undelivered = () => !this.acknowledged;
  }

  write(bytes: Uint8Array): Promise<void> {
    if (this.#error || this.#finishing) return Promise.reject(this.#error ?? new StreamError(0));
    const result = Promise.withResolvers<void>();
    this.#blocked.push({ rest: bytes, result });
    this.#accept();
    return result.promise;
  }

  finish(): void {
    if (this.#done || this.#finishing) return;
    this.#finishing = true;
    this.#accept();
  }

  reset(code: number): void {
    if (!this.#options.resets) this.finish();
    else if (this.#options.acknowledges ? !this.#done : !this.#ended) this.#abort(code);
  }

  setOrder(order: number): void {
    this.order = order;
  }

  onStop(listener: (code: number) => void): void {
    if (this.#stopCode === undefined) this.#stopListeners.push(listener);
    else this.#reportStop(listener, this.#stopCode);
  }

  nextPacket(max: number): Packet | undefined {
    if (this.#done || (this.#unsent.size === 0 && !this.#ended)) return undefined;
    const bytes = this.#unsent.take(max);
    const fin = this.#ended && this.#unsent.size === 0;
    if (fin) {
      this.#done = true;
      this.#options.done();
    }
    return { size: bytes.length, arrive: () => this.#options.dataArrived(bytes, fin) };
  }

  /** The peer has read `count` more bytes. */
  windowArrived(count: number): void {
    this.#window += count;
    if (this.#blocked.length > 0) this.#accept();
  }

  /** STOP_SENDING has arrived. */
  stopArrived(code: number): void {
    if (this.#done) return;
    if (!this.#ended) {
      this.#stopCode = code;
      for (const listener of this.#stopListeners.splice(0)) this.#reportStop(listener, code);
    }
    this.#abort(code);
  }

  /** Fails present and future writes with `error`, and sends nothing more. */
  fail(error: Error): void {
    this.#done = true;
    this.#error = error;
    for (const write of this.#blocked.splice(0)) write.result.reject(error);
    this.#options.buffer.release(this.#unsent.size);
    this.#unsent.clear();
  }

  /** Whether the writer is through with the stream, though bytes may still be waiting to leave. */
  get #ended(): boolean {
    return this.#done || (this.#finishing && this.#blocked.length === 0);
  }

  readonly #accept = (): void => {
    if (this.#done) return;
    for (let write; (write = this.#blocked[0]);) {
      const count = this.#options.buffer.claim(Math.min(write.rest.length, this.#window), this.#accept);
      this.#window -= count;
      // A copy, since the writer may reuse its array once the write has resolved.
      this.#unsent.push(new Uint8Array(write.rest.subarray(0, count)));
      write.rest = write.rest.subarray(count);
      if (write.rest.length > 0) break;
      this.#blocked.shift();
      write.result.resolve();
    }
    if (this.#unsent.size > 0 || this.#ended) this.#options.path.offer(this);
  };

  #abort(code: number): void {
    this.fail(new StreamError(code));
    this.#options.path.signal(() => this.#options.resetArrived(code));
    this.#options.done();
  }

  #reportStop(listener: (code: number) => void, code: number): void {
    const { clock, resets } = this.#options;
    if (resets) queueMicrotask(() => listener(code));
    else clock.after(STOP_POLL_MS - clock.now() % STOP_POLL_MS, () => listener(code));
  }
}
