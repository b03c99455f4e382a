import { Buffer } from "node:buffer";
import { type SendStream, StreamError } from "../../transport/connection.ts";
import { ResetCode, SessionCode } from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import type { Watched } from "../watchdog.ts";

/** A stream counts as blocked once this many bytes wait for the transport. */
const BLOCKED_BYTES = 128 * 1024;

/** Larger writes are cut up, so that a slow reader shows progress inside one Object. */
const SLICE_BYTES = 256 * 1024;

/** A write costs more than copying this many bytes, so smaller writes in the same turn are joined. */
const SMALL_BYTES = 4096;

/** Hears how an {@linkcode OutStream} is getting on. */
export interface OutListener {
  /** Whoever feeds the stream, if it is a data stream. */
  readonly owner?: StreamOwner;
  /** The transport has opened the stream. */
  opened?(): void;
  /** The stream was blocked and no longer is. */
  unblocked?(): void;
  /** The number of bytes that wait for the transport has changed by this much. */
  backlog?(change: number): void;
  /** The peer sent STOP_SENDING. */
  stopped?(): void;
  /** For 10 s the peer has not allowed the stream to open, or has read none of its backlog. */
  stalled?(): void;
  /** The stream has ended, and none of its bytes still wait for the transport. */
  settled?(): void;
}

/** Whoever feeds a data stream. */
export interface StreamOwner extends Pick<OutListener, "unblocked" | "stopped" | "stalled"> {
  /** The send order for a stream that opens now. */
  order(): number;
  /** Its claim on stream credit. Higher goes first, and the default is 0. */
  urgency?(): number;
  /** Its stream must end, because the peer allows too few and other streams are more urgent. */
  displaced?(): void;
}

/** A listener that passes on what concerns the owner. */
export function listenerOf(owner: StreamOwner): OutListener {
  return {
    owner,
    unblocked: () => owner.unblocked?.(),
    stopped: () => owner.stopped?.(),
    stalled: () => owner.stalled?.(),
  };
}

/** A stream being written. It can be written to before the transport has opened it, and no call waits. */
export class OutStream implements Watched {
  readonly #context: Context;
  readonly #listener: OutListener;
  #stream?: SendStream;
  /** What waits for the stream to open, or for the rest of a burst of small writes. */
  #held: Uint8Array[] = [];
  #pending = 0;
  #taken = 0;
  #ended = false;
  #settled = false;

  constructor(context: Context, listener: OutListener = {}) {
    this.#context = context;
    this.#listener = listener;
    context.watchdog.watch(this);
  }

  /** Whether the transport has opened the stream. */
  get isOpen(): boolean {
    return this.#stream !== undefined;
  }

  /** Whether the stream takes no more writes. */
  get ended(): boolean {
    return this.#ended;
  }

  /** Whether the stream has ended, and none of its bytes still wait for the transport. */
  get settled(): boolean {
    return this.#settled;
  }

  /** Bytes that the transport has not taken yet. */
  get pending(): number {
    return this.#pending;
  }

  /** Whether writing more would only queue it here. */
  get blocked(): boolean {
    return !this.#stream || this.#pending >= BLOCKED_BYTES;
  }

  get progress(): number {
    return this.#taken;
  }

  /** Takes the stream that the transport has opened, and sends what has been written so far. */
  attach(stream: SendStream): void {
    this.#stream = stream;
    this.#flush();
    if (this.#ended) stream.finish();
    this.#listener.opened?.();
    this.#review(true);
  }

  write(bytes: Uint8Array): void {
    if (this.#ended) return;
    const joinsBurst = this.#pending > 0 && bytes.length < SMALL_BYTES;
    this.#pending += bytes.length;
    this.#tally(bytes.length);
    if (this.#stream && !joinsBurst) {
      this.#flush();
      this.#send(this.#stream, bytes);
    } else if (this.#held.push(bytes) === 1 && this.#stream) this.#context.soon(() => this.#flush());
    if (this.#pending >= BLOCKED_BYTES) this.#context.watchdog.watch(this);
  }

  setOrder(order: number): void {
    this.#stream?.setOrder(order);
  }

  /** Ends the stream with FIN. */
  finish(): void {
    if (this.#ended) return;
    this.#ended = true;
    this.#flush();
    this.#stream?.finish();
    this.#review(false);
  }

  /** Ends the stream with RESET_STREAM. A stream that has not opened never will. */
  reset(code: number): void {
    if (this.#settled) return;
    this.#flush();
    this.#stream?.reset(code);
    this.#settle();
  }

  stalled(): void {
    if (!this.#stream || !this.#ended) return this.#listener.stalled?.();
    if (this.#context.connection.resets) {
      // The owner has finished the stream and believes it sent, so the owner must be told of the reset.
      this.reset(ResetCode.TOO_FAR_BEHIND);
      return this.#listener.stalled?.();
    }
    // Deno cannot take a blocked write back, so only closing frees it.
    this.#context.close(SessionCode.DATA_STREAM_TIMEOUT, "too far behind: a stream was not read for 10 s");
  }

  #flush(): void {
    const held = this.#held;
    if (!this.#stream || held.length === 0) return;
    this.#held = [];
    this.#send(this.#stream, held.length === 1 ? held[0]! : Buffer.concat(held));
  }

  #send(stream: SendStream, bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
      const slice = bytes.length > SLICE_BYTES ? bytes.subarray(start, start + SLICE_BYTES) : bytes;
      stream.write(slice).then(this.#took.bind(this, slice.length), this.#onFailure);
    }
  }

  #tally(change: number): void {
    this.#context.unsent += change;
    this.#listener.backlog?.(change);
  }

  #took(length: number): void {
    const wasBlocked = this.blocked;
    this.#pending -= length;
    if (!this.#settled) this.#tally(-length);
    this.#taken += length;
    if (wasBlocked || this.#ended) this.#reviewGuarded(wasBlocked);
  }

  #reviewGuarded(wasBlocked: boolean): void {
    this.#context.guard(() => this.#review(wasBlocked));
  }

  readonly #onFailure = (error: unknown): void => this.#context.guard(() => this.#failed(error));

  #failed(error: unknown): void {
    if (this.#settled) return;
    this.reset(ResetCode.CANCELLED);
    if (error instanceof StreamError) this.#listener.stopped?.();
  }

  #review(wasBlocked: boolean): void {
    if (this.#settled) return;
    if (this.#ended && this.#stream && this.#pending === 0) return this.#settle();
    if (this.#ended || this.blocked) return this.#context.watchdog.watch(this);
    this.#context.watchdog.unwatch(this);
    if (wasBlocked) this.#listener.unblocked?.();
  }

  #settle(): void {
    this.#ended = this.#settled = true;
    this.#tally(-this.#pending);
    this.#held = [];
    this.#context.watchdog.unwatch(this);
    this.#listener.settled?.();
  }
}
