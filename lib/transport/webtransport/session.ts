/** An established WebTransport session, the only one on its HTTP/3 connection. */

import { systemClock, type Timer } from "../../clock.ts";
import {
  type BidiStream,
  type CloseInfo,
  type Connection,
  type NetworkPath,
  PARTING_MS,
  type ReceiveStream,
  type SendStream,
  StreamError,
} from "../connection.ts";
import { ignore } from "../ignore.ts";
import { encodeClose, readClose } from "./capsules.ts";
import { ErrorCode, FrameType, StreamType } from "./codes.ts";
import { concat, peekVarint, varints } from "../varints.ts";
import { discard, type Exchange, type Http3 } from "./http3.ts";
import { Receipts } from "./receipts.ts";

/** How long a peer has to answer our close capsule. Closing QUIC at once would lose the capsule. */
const LINGER_MS = 1000;
/** Chromium reports a lost connection, and not our code, if QUIC closes on the heels of its answer. */
const GRACE_MS = 250;
/**
 * Chromium's tab crashes if a RESET_STREAM and the close capsule reach it together. So the capsule leaves this long
 * after all resets have been acknowledged, and not at all if QUIC is closed first.
 */
const AFTER_RESETS_MS = 20;

/** What the CONNECT exchange settled. */
export interface Agreement {
  readonly protocol: string;
  readonly path: string;
  readonly origin?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/** A Connection over WebTransport. After `close`, `closed` settles once the peer has had time to learn why. */
export class WebTransportSession implements Connection {
  readonly kind = "webtransport";
  readonly scheme = "https";
  readonly resets: boolean;
  readonly networkPath?: NetworkPath;
  readonly receiptNeedsStream: boolean;
  readonly protocol: string;
  readonly remoteHost: string;
  readonly path: string;
  readonly origin?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly closed: Promise<CloseInfo>;
  readonly #http: Http3;
  readonly #connect: Exchange;
  readonly #uniHeader: Uint8Array;
  readonly #bidiHeader: Uint8Array;
  readonly #datagramHeader: Uint8Array;
  #outcome?: CloseInfo;
  #linger?: Timer;
  #capsule?: Timer;
  #patience = LINGER_MS;

  constructor(http: Http3, connect: Exchange, { protocol, path, origin, headers }: Agreement) {
    this.resets = http.quic.resets;
    this.networkPath = http.quic.networkPath;
    this.receiptNeedsStream = !http.quic.receipt;
    this.protocol = protocol;
    this.remoteHost = http.quic.remoteHost;
    this.path = path;
    this.origin = origin;
    this.headers = headers;
    this.#http = http;
    this.#connect = connect;
    this.#uniHeader = varints(StreamType.webTransport, connect.id);
    this.#bidiHeader = varints(FrameType.webTransport, connect.id);
    this.#datagramHeader = varints(connect.id / 4);
    http.hasSession = true;
    this.closed = this.#run();
  }

  async openUni(order: number): Promise<SendStream> {
    const stream = await this.#http.quic.openUni(order);
    // A failure shows again on the caller's first write.
    stream.write(this.#uniHeader).catch(ignore);
    return stream;
  }

  async openBidi(order: number): Promise<BidiStream> {
    const stream = await this.#http.quic.openBidi(order);
    stream.send.write(this.#bidiHeader).catch(ignore);
    return stream;
  }

  async acceptUni(): Promise<ReceiveStream | null> {
    for (let next; (next = await this.#http.uni.take());) {
      if (next.session === this.#connect.id) return next.stream;
      next.stream.stop(0);
      this.#http.waste();
    }
    return null;
  }

  async acceptBidi(): Promise<BidiStream | null> {
    for (let next; (next = await this.#http.bidi.take());) {
      if (next.session === this.#connect.id) return next.stream;
      discard(next.stream);
      this.#http.waste();
    }
    return null;
  }

  get maxDatagramSize(): number {
    return Math.max(0, this.#http.quic.maxDatagramSize - this.#datagramHeader.length);
  }

  sendDatagram(bytes: Uint8Array): boolean {
    return this.#http.quic.sendDatagram(concat(this.#datagramHeader, bytes));
  }

  async readDatagram(): Promise<Uint8Array | null> {
    for (let bytes; (bytes = await this.#http.quic.readDatagram());) {
      const quarterId = peekVarint(bytes);
      if (quarterId?.value === this.#connect.id / 4) return bytes.subarray(quarterId.size);
    }
    return null;
  }

  receipt(order?: number): Promise<boolean> {
    const { quic } = this.#http;
    return quic.receipt?.(order) ?? Receipts.shared.ask(quic, order);
  }

  close(code: number, reason: string): void {
    if (this.#outcome) {
      if (this.#patience > LINGER_MS && this.#linger) this.#closeQuicAfter(this.#patience = GRACE_MS);
      return;
    }
    this.#outcome = { code, reason, local: true };
    const { quic, uni, bidi } = this.#http;
    this.#sendCapsule(encodeClose(code, reason), !quic.resets);
    quic.linger(this.#connect.stream);
    uni.close();
    bidi.close();
    Receipts.shared.cancel(quic);
    this.#closeQuicAfter(this.#patience);
  }

  deferClose(): void {
    if (!this.#outcome) this.#patience = PARTING_MS;
  }

  #sendCapsule(capsule: Uint8Array, isSafe: boolean): void {
    if (!isSafe) {
      const delivered = this.#http.quic.resetsDelivered ?? true;
      this.#capsule = systemClock.after(AFTER_RESETS_MS, () => this.#sendCapsule(capsule, delivered));
      return;
    }
    const { send } = this.#connect.stream;
    send.write(capsule).catch(ignore);
    send.finish();
  }

  #closeQuicAfter(ms: number): void {
    this.#linger?.cancel();
    this.#linger = systemClock.after(ms, () => this.#http.quic.close(ErrorCode.none, this.#outcome!.reason));
  }

  async #run(): Promise<CloseInfo> {
    const { quic } = this.#http;
    try {
      const { code, reason } = await readClose(this.#connect.frames);
      this.#outcome ??= { code, reason, local: false };
    } catch (error) {
      this.#http.fail(error);
      if (error instanceof StreamError) {
        this.#outcome ??= { reason: "the peer reset the session", local: false };
      }
    }
    if (this.#outcome?.local) this.#closeQuicAfter(GRACE_MS);
    else quic.close(ErrorCode.none, "");
    const { code, reason, local } = await quic.closed;
    this.#linger?.cancel();
    this.#capsule?.cancel();
    this.#linger = undefined;
    Receipts.shared.cancel(quic);
    // The code of a QUIC close is HTTP/3's, not the application's.
    return this.#outcome ??= {
      reason: reason || "the connection ended without closing the session",
      local: local && code !== ErrorCode.none,
    };
  }
}
