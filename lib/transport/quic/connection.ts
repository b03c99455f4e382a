/** A Connection over Deno's QUIC. */

import { DEFAULT_LIMITS } from "../../limits.ts";
import { ClosedError, type CloseInfo, type Connection, StreamError } from "../connection.ts";
import { messageOf } from "../log.ts";
import { QuicReceive } from "./receive.ts";
import { QuicSend } from "./send.ts";
import type { Half, StreamParent } from "./stream_parent.ts";

/** How Deno reports TLS alert 120, no_application_protocol, at either end. */
export const NO_COMMON_ALPN = /handshake failed: error 120\b/;

/** The congestion controllers that Deno has. */
export type Congestion = "cubic" | "bbr";

/** Both halves of a bidirectional QUIC stream. */
export interface QuicBidi {
  readonly send: QuicSend;
  readonly receive: QuicReceive;
}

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
export class QuicConnection implements Connection {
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

  /** `errorFor` gives the error that stands for the code of a RESET_STREAM or STOP_SENDING. */
  constructor(conn: Deno.QuicConn, errorFor: (code: number) => Error = (code) => new StreamError(code)) {
    this.#conn = conn;
    this.#owner = { halves: new Set(), errorFor };
    this.#uni = conn.incomingUnidirectionalStreams.getReader();
    this.#bidi = conn.incomingBidirectionalStreams.getReader();
    this.protocol = conn.protocol ?? "";
    this.remoteHost = conn.remoteAddr.hostname;
    this.closed = conn.closed.then(
      ({ closeCode, reason }): CloseInfo => ({ code: Number(closeCode), reason, local: false }),
      (error): CloseInfo => ({ reason: messageOf(error), local: false }),
    ).then((info) => {
      this.retire();
      return this.#closedHere ?? info;
    });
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
    const next = await this.#uni.read().catch(() => null);
    return next?.value && !this.#ended ? new QuicReceive(next.value, this.#owner) : null;
  }

  async acceptBidi(): Promise<QuicBidi | null> {
    const next = await this.#bidi.read().catch(() => null);
    return next?.value && !this.#ended ? this.#halves(next.value) : null;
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
    // A retired connection may still be open.
    if (this.#closedHere) return;
    this.#closedHere = { code, reason, local: true };
    this.retire();
    this.#conn.close({ closeCode: code, reason });
  }

  /** Acts as if closed, for all but the half that is `spared`, while what was written still goes out. */
  retire(spared?: Half): void {
    this.#ended ??= new ClosedError("the connection has ended");
    for (const half of this.#owner.halves) {
      if (half !== spared) half.abandon(this.#ended);
    }
  }

  #open<T>(create: () => Promise<T>): Promise<T> {
    if (this.#ended) return Promise.reject(this.#ended);
    return create().catch(() => Promise.reject(new ClosedError("the connection has ended")));
  }

  #halves({ readable, writable }: Deno.QuicBidirectionalStream): QuicBidi {
    return { send: new QuicSend(writable, this.#owner), receive: new QuicReceive(readable, this.#owner) };
  }
}
