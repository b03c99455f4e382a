import { join } from "../../bytes.ts";
import { type SendStream, StreamError } from "../../transport/connection.ts";
import { ResetCode, SessionCode, SMALL_BYTES } from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import type { Watched } from "../watchdog.ts";
import { type Share, SHARED_BYTES } from "./shared_buffers.ts";

/** A stream counts as blocked once this many bytes wait for the transport. */
const BLOCKED_BYTES = 128 * 1024;

/** Larger writes are cut up, so that a slow reader shows progress inside one Object. */
const SLICE_BYTES = 256 * 1024;

/** The memory that a waiting write takes beyond its bytes. */
const WRITE_OVERHEAD = 256;

/** A large write, by the stream's offsets. */
interface Claim {
  readonly share: Share;
  readonly start: number;
  readonly end: number;
}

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
  /** How many writes the transport has yet to take. */
  #writes = 0;
  #claims?: Claim[];
  /** This stream's part of the session's `unsent`. */
  #counted = 0;
  #ended = false;
  #settled = false;
  #wasReset = false;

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

  /** Whether a reset could still keep bytes from the peer, as far as the transport tells. */
  get undelivered(): boolean {
    return !this.#settled || (!this.#wasReset && (this.#stream?.undelivered?.() ?? false));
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
    if (bytes.length >= SHARED_BYTES) this.#claim(bytes);
    this.#pending += bytes.length;
    if (this.#stream && !joinsBurst) {
      this.#flush();
      this.#send(this.#stream, bytes);
    } else if (this.#held.push(bytes) === 1 && this.#stream) this.#context.soon(() => this.#flush());
    if (this.#pending >= BLOCKED_BYTES) this.#context.watchdog.watch(this);
    this.#tally(bytes.length);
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

  /** Ends the stream with RESET_STREAM, even after `finish` if it is `undelivered`. An unopened stream never opens. */
  reset(code: number): void {
    if (!this.undelivered) return;
    this.#wasReset = true;
    this.#flush();
    this.#stream?.reset(code);
    if (!this.#settled) this.#settle();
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

  /** Sends what is held, with each run of small writes joined. */
  #flush(): void {
    const held = this.#held;
    if (!this.#stream || held.length === 0) return;
    this.#held = [];
    for (let start = 0, end = 1; start < held.length; start = end++) {
      while (held[start]!.length < SMALL_BYTES && (held[end]?.length ?? Infinity) < SMALL_BYTES) end++;
      this.#send(this.#stream, end - start === 1 ? held[start]! : join(held.slice(start, end)));
    }
  }

  #send(stream: SendStream, bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
      const slice = bytes.length > SLICE_BYTES ? bytes.subarray(start, start + SLICE_BYTES) : bytes;
      this.#writes++;
      stream.write(slice).then(this.#took.bind(this, slice.length), this.#onFailure);
    }
  }

  #claim(bytes: Uint8Array): void {
    const start = this.#taken + this.#pending;
    const share = this.#context.sharedBuffers.claim(bytes);
    (this.#claims ??= []).push({ share, start, end: start + bytes.length });
  }

  /** Releases the large buffers that are no longer needed, and returns how many bytes of the others still wait. */
  #reviewClaims(claims: Claim[]): number {
    while (claims[0] && (this.#settled || claims[0].end <= this.#taken)) {
      this.#context.sharedBuffers.release(claims.shift()!.share);
    }
    if (claims.length === 0) this.#claims = undefined;
    return claims.reduce((sum, { start, end }) => sum + end - Math.max(start, this.#taken), 0);
  }

  #tally(change: number): void {
    const shared = this.#claims ? this.#reviewClaims(this.#claims) : 0;
    const overhead = (this.#writes + this.#held.length) * WRITE_OVERHEAD;
    const counted = this.#settled ? 0 : this.#pending - shared + overhead;
    this.#context.unsent += counted - this.#counted;
    this.#counted = counted;
    this.#listener.backlog?.(change);
  }

  #took(length: number): void {
    const wasBlocked = this.blocked;
    this.#pending -= length;
    this.#taken += length;
    this.#writes--;
    if (!this.#settled) this.#tally(-length);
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
