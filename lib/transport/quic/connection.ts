/** A Connection over Deno's QUIC. */

import { systemClock, within } from "../../clock.ts";
import { yieldTurn } from "../../event_loop.ts";
import { DEFAULT_LIMITS } from "../../limits.ts";
import {
  type ClosedError,
  type CloseInfo,
  CONNECTION_ENDED,
  LOWEST_ORDER,
  PARTING_MS,
  type ReceiveStream,
} from "../connection.ts";
import { ignore } from "../ignore.ts";
import { messageOf } from "../log.ts";
import {
  type QuicBidi,
  type QuicLayer,
  RAW_CODES,
  type StreamCodes,
  STREAMS_PER_TURN,
} from "../quic_layer.ts";
import { QuicReceive } from "./receive.ts";
import { QuicSend } from "./send.ts";
import type { Half, StreamParent } from "./stream_parent.ts";

/** How both engines report TLS alert 120, no_application_protocol, at either end. */
export const NO_COMMON_ALPN = /handshake failed: error 120\b/;

/** The congestion controllers that both engines have. */
export type Congestion = "cubic" | "bbr";

/** Deno queues datagrams without bound once its own buffer is full. Past this many bytes they are lost. */
const MAX_WAITING_DATAGRAM_BYTES = 1 << 20;

/** The QUIC settings of both roles. `maxStreams` is how many of each kind the peer may have open. */
export function transportOptions(
  { congestion = "cubic", maxStreams = DEFAULT_LIMITS.streams }: {
    congestion?: Congestion;
    maxStreams?: number;
  },
): Deno.QuicTransportOptions {
  return {
    // The first unanswered keep-alive restarts the idle timer, so a dead peer is noticed within their sum.
    keepAliveInterval: 2000,
    maxIdleTimeout: 7000,
    maxConcurrentBidirectionalStreams: maxStreams,
    maxConcurrentUnidirectionalStreams: maxStreams,
    congestionControl: congestion === "bbr" ? "low-latency" : "throughput",
  };
}

/** Raw QUIC, and the layer below a WebTransport session. */
export class QuicConnection implements QuicLayer {
  readonly kind = "quic";
  readonly resets = false;
  readonly protocol: string;
  readonly remoteHost: string;
  readonly closed: Promise<CloseInfo>;
  readonly #conn: Deno.QuicConn;
  readonly #owner: StreamParent;
  readonly #uni: ReadableStreamDefaultReader<Deno.QuicReceiveStream>;
  readonly #bidi: ReadableStreamDefaultReader<Deno.QuicBidirectionalStream>;
  #ended?: ClosedError;
  #closedHere?: CloseInfo;
  #waitingDatagramBytes = 0;
  #accepted = 0;
  #lingering = false;
  /** The request by which the next close learns that the backlog has left. */
  #lastRequest?: Uint8Array;
  /** A close that waits, and the streams that the garbage collector must not end meanwhile. */
  #deferred?: { readonly info: CloseInfo; readonly halves: readonly Half[] };

  constructor(conn: Deno.QuicConn) {
    this.#conn = conn;
    this.#owner = { halves: new Set(), errorFor: RAW_CODES.errorFor };
    this.#uni = conn.incomingUnidirectionalStreams.getReader();
    this.#bidi = conn.incomingBidirectionalStreams.getReader();
    this.protocol = conn.protocol ?? "";
    this.remoteHost = conn.remoteAddr.hostname;
    this.closed = conn.closed.then(
      ({ closeCode, reason }): CloseInfo => ({ code: Number(closeCode), reason, local: false }),
      (error): CloseInfo => ({ reason: messageOf(error), local: false }),
    ).then((info) => {
      this.#retire();
      return this.#closedHere ?? this.#deferred?.info ?? info;
    });
  }

  mapCodes({ errorFor }: StreamCodes): void {
    this.#owner.errorFor = errorFor;
  }

  async openUni(order: number): Promise<QuicSend> {
    const stream = await this.#open(() =>
      this.#conn.createUnidirectionalStream({ sendOrder: order, waitUntilAvailable: true })
    );
    if (this.#ended) throw this.#ended;
    return new QuicSend(stream, this.#owner);
  }

  async openBidi(order: number): Promise<QuicBidi> {
    const stream = await this.#open(() =>
      this.#conn.createBidirectionalStream({ sendOrder: order, waitUntilAvailable: true })
    );
    if (this.#ended) throw this.#ended;
    return this.#halves(stream);
  }

  async acceptUni(): Promise<QuicReceive | null> {
    if (++this.#accepted % STREAMS_PER_TURN === 0) await yieldTurn();
    const next = await this.#uni.read().catch(() => null);
    if (!next?.value) return null;
    if (!this.#ended) return new QuicReceive(next.value, this.#owner);
    this.#drainAll(next.value, async () => (await this.#uni.read()).value);
    return null;
  }

  async acceptBidi(): Promise<QuicBidi | null> {
    if (++this.#accepted % STREAMS_PER_TURN === 0) await yieldTurn();
    const next = await this.#bidi.read().catch(() => null);
    if (!next?.value) return null;
    if (!this.#ended) return this.#halves(next.value);
    this.#drainAll(next.value.readable, async () => (await this.#bidi.read()).value?.readable);
    return null;
  }

  get maxDatagramSize(): number {
    return this.#ended ? 0 : this.#conn.maxDatagramSize;
  }

  sendDatagram(bytes: Uint8Array): boolean {
    const size = bytes.length;
    if (this.#ended || size > this.#conn.maxDatagramSize) return false;
    if (this.#waitingDatagramBytes > MAX_WAITING_DATAGRAM_BYTES) return true;
    this.#waitingDatagramBytes += size;
    const taken = () => this.#waitingDatagramBytes -= size;
    this.#conn.sendDatagram(bytes).then(taken, taken);
    return true;
  }

  async readDatagram(): Promise<Uint8Array | null> {
    const bytes = await this.#conn.readDatagram().catch(() => null);
    return this.#ended ? null : bytes;
  }

  close(code: number, reason: string): void {
    // A lingering connection may still be open.
    if (this.#closedHere) return;
    const info = this.#deferred?.info ?? { code, reason, local: true };
    if (this.#lastRequest && !this.#ended) {
      this.#deferred = { info, halves: [...this.#owner.halves] };
      this.linger();
      within(systemClock, PARTING_MS, this.#ask(this.#lastRequest).catch(ignore)).then(() =>
        this.close(code, reason)
      );
      return;
    }
    this.#closedHere = info;
    this.#lingering = false;
    this.#retire();
    this.#conn.close({ closeCode: info.code!, reason: info.reason });
  }

  /** Deno sends no close while data waits for the congestion window, and does not try again. */
  deferClose(request: Uint8Array): void {
    this.#lastRequest = request;
  }

  linger(stream?: QuicBidi): void {
    if (this.#ended) return;
    const spared = stream?.receive as Half | ReceiveStream | undefined;
    this.#lingering = true;
    for (const half of this.#owner.halves) if (half !== spared) half.drain?.();
    this.#retire(spared);
  }

  /** Sends a request behind all that has been written, and waits for the first byte of the answer. */
  async #ask(request: Uint8Array): Promise<void> {
    const { readable, writable } = await this.#conn.createBidirectionalStream({
      sendOrder: LOWEST_ORDER,
      waitUntilAvailable: true,
    });
    await new QuicSend(writable, this.#owner).write(request);
    await new QuicReceive(readable, this.#owner).read();
  }

  /** Drops what a stream brings, and all that come after it, for as long as the connection lingers. */
  async #drainAll(
    first: Deno.QuicReceiveStream,
    next: () => Promise<Deno.QuicReceiveStream | undefined>,
  ): Promise<void> {
    let stream: Deno.QuicReceiveStream | undefined = first;
    for (; stream && this.#lingering; stream = await next().catch(() => undefined)) {
      new QuicReceive(stream, this.#owner).drain();
      if (++this.#accepted % STREAMS_PER_TURN === 0) await yieldTurn();
    }
  }

  #retire(spared?: Half | ReceiveStream): void {
    this.#ended ??= CONNECTION_ENDED;
    for (const half of this.#owner.halves) {
      if (half !== spared) half.abandon(this.#ended);
    }
  }

  #open<T>(create: () => Promise<T>): Promise<T> {
    if (this.#ended) return Promise.reject(this.#ended);
    return create().catch(() => Promise.reject(CONNECTION_ENDED));
  }

  #halves({ readable, writable }: Deno.QuicBidirectionalStream): QuicBidi {
    return { send: new QuicSend(writable, this.#owner), receive: new QuicReceive(readable, this.#owner) };
  }
}
