/** A Connection over QMux on a WebSocket. */

import Session, { type Config } from "@moq/qmux";
import { type Clock, systemClock, type Timer, within } from "../../clock.ts";
import { afterYield } from "../../event_loop.ts";
import { DEFAULT_LIMITS, type Limits } from "../../limits.ts";
import type { Cause, Meter } from "../../meter.ts";
import {
  type BidiStream,
  type CloseInfo,
  type Connection,
  CONNECTION_ENDED,
  HIGHEST_ORDER,
  LOWEST_ORDER,
  PARTING_MS,
  type ReceiveStream,
  type SendStream,
} from "../connection.ts";
import { ignore } from "../ignore.ts";
import { type ReadListener, WebReceive } from "../web_streams.ts";
import { stopSending } from "./frames.ts";
import { Incoming } from "./incoming.ts";
import { EMPTY_RECORD, Intake } from "./intake.ts";
import { Outbox } from "./outbox.ts";
import { protocolIn } from "./protocols.ts";
import { quietLibrary } from "./quiet.ts";
import { Receipts } from "./receipts.ts";
import { QmuxSend } from "./send.ts";
import { sinkOf } from "./sink.ts";
import { type Socket, SocketCode } from "./socket.ts";

/** A peer that has been silent for this long is taken for dead, as on QUIC. */
const IDLE_MS = 7000;

/** After this much silence the peer is pinged. A page in a hidden tab sends none of QMux's own pings in time. */
const KEEP_ALIVE_MS = 2000;

const TICK_MS = 1000;

/** How much of one stream may be unread. The connection has no window, or streams that are held would stall the rest. */
const STREAM_WINDOW = 1n << 20n;

/** About what fits a QUIC packet, so that a relay can pass every datagram on. */
const MAX_DATAGRAM_FRAME = 1500;

/** Datagrams are lost while this many bytes wait to be sent. */
const MAX_DATAGRAM_BACKLOG = 512 * 1024;

/**
 * They are also lost once the socket has stayed full for this many ticks, until it drains. Streams and pings wait for
 * that, so datagrams that outrun the link would keep even control messages from leaving.
 */
const MAX_FULL_TICKS = 2;

/**
 * How many bidirectional streams may wait for credit, beyond those that the peer may have open. The library keeps such a
 * stream even when it is reset, and lets the peer open another as soon as the peer's own half has ended.
 */
const MAX_EXTRA_BLOCKED = 2048;

/** Characters of a reason for closing beyond this are cut off. */
const MAX_REASON = 1024;

/** What the opening handshake settled, and what bounds the peer. */
export interface WebSocketOptions {
  readonly isServer: boolean;
  readonly subprotocol: string;
  readonly scheme: "ws" | "wss";
  readonly remoteHost: string;
  readonly path: string;
  readonly prefix?: string;
  readonly origin?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly limits?: Limits;
  readonly meter?: Meter;
  readonly clock?: Clock;
}

/** The streams of the WebTransport API. */
interface StreamPair {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array>;
}

/** After `close`, `closed` settles once the peer has had time to learn why. */
export class WebSocketConnection implements Connection {
  readonly kind = "websocket";
  readonly resets = true;
  readonly scheme: "ws" | "wss";
  readonly protocol: string;
  readonly remoteHost: string;
  readonly path: string;
  readonly prefix?: string;
  readonly origin?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly closed: Promise<CloseInfo>;
  declare readonly receipt?: (order?: number) => Promise<boolean>;
  readonly #socket: Socket;
  readonly #clock: Clock;
  readonly #afterYield: (callback: () => void) => void;
  readonly #limits: Limits;
  readonly #meter?: Meter;
  readonly #session: Session;
  readonly #intake: Intake;
  readonly #outbox: Outbox;
  readonly #receipts: Receipts;
  readonly #uni: Incoming<ReadableStream<Uint8Array>>;
  readonly #bidi: Incoming<StreamPair>;
  readonly #replies: ReadListener;
  readonly #datagramsIn: ReadableStreamDefaultReader<Uint8Array>;
  readonly #datagramsOut: WritableStreamDefaultWriter<Uint8Array>;
  readonly #socketClosed = Promise.withResolvers<void>();
  #ticker: Timer;
  #heardAt: number;
  /** The ID of the next unidirectional stream that this end opens (RFC 9000, section 2.1). */
  #nextUni: number;
  #waitingDatagramBytes = 0;
  #fullTicks = 0;
  #blockedBidi = 0;
  #outcome?: CloseInfo;
  /** Resolved to stop waiting for the peer to close the socket. */
  #deferral?: PromiseWithResolvers<void>;

  constructor(socket: Socket, options: WebSocketOptions) {
    const { clock = systemClock, limits = DEFAULT_LIMITS } = options;
    this.scheme = options.scheme;
    this.protocol = protocolIn(options.subprotocol);
    this.remoteHost = options.remoteHost;
    this.path = options.path;
    this.prefix = options.prefix;
    this.origin = options.origin;
    this.headers = options.headers;
    this.#socket = socket;
    this.#clock = clock;
    this.#afterYield = clock.yield?.bind(clock) ?? afterYield;
    this.#limits = limits;
    this.#meter = options.meter;
    this.#nextUni = options.isServer ? 3 : 2;
    this.#intake = new Intake(socket, { clock, limits, afterYield: this.#afterYield, refuse: this.#refuse });
    this.#outbox = new Outbox(socket, this.#afterYield);
    this.#receipts = new Receipts(this.#outbox, { clock, ping: (payload) => socket.ping?.(payload) });
    if (socket.ping) this.receipt = (order = LOWEST_ORDER) => this.#receipts.ask(order);
    const session = this.#session = this.#startSession(options);
    const reading = { max: limits.streams, consumed: () => this.#intake.consumed() };
    this.#uni = new Incoming(session.incomingUnidirectionalStreams, reading);
    this.#bidi = new Incoming(session.incomingBidirectionalStreams, reading);
    this.#replies = { consumed: reading.consumed, ended: ignore };
    this.#datagramsIn = session.datagrams.readable.getReader();
    this.#datagramsOut = session.datagrams.writable.getWriter();
    this.#heardAt = clock.now();
    this.#ticker = clock.after(TICK_MS, this.#tick);
    this.#listen();
    this.closed = this.#awaitEnd();
  }

  async openUni(order: number): Promise<SendStream> {
    const stream = await this.#session.createUnidirectionalStream().catch(ended);
    const id = this.#nextUni;
    this.#nextUni += 4;
    // The library answers STOP_SENDING at once with a RESET_STREAM of the same code.
    const forceReset = (code: number) => this.#intake.inject(stopSending(id, code));
    return new QmuxSend(stream, { outbox: this.#outbox, order, forceReset });
  }

  async openBidi(order: number): Promise<BidiStream> {
    return this.#halves(await this.#session.createBidirectionalStream().catch(ended), order, this.#replies);
  }

  async acceptUni(): Promise<ReceiveStream | null> {
    const stream = await this.#uni.accept();
    return stream && new WebReceive(stream, this.#uni);
  }

  async acceptBidi(): Promise<BidiStream | null> {
    const streams = await this.#bidi.accept();
    return streams && this.#halves(streams, 0, this.#bidi);
  }

  get maxDatagramSize(): number {
    return this.#outcome ? 0 : Math.min(this.#session.datagrams.maxDatagramSize, MAX_DATAGRAM_FRAME - 3);
  }

  sendDatagram(bytes: Uint8Array): boolean {
    const size = bytes.length;
    if (this.#outcome || size > this.maxDatagramSize) return false;
    if (this.#fullTicks >= MAX_FULL_TICKS) return true;
    if (this.#waitingDatagramBytes + this.#socket.unsent > MAX_DATAGRAM_BACKLOG) return true;
    this.#waitingDatagramBytes += size;
    const taken = () => this.#waitingDatagramBytes -= size;
    this.#datagramsOut.write(bytes).then(taken, taken);
    return true;
  }

  async readDatagram(): Promise<Uint8Array | null> {
    const next = await this.#datagramsIn.read().catch(() => null);
    return this.#outcome ? null : next?.value ?? null;
  }

  /** Closing the socket under a backlog would reset it, and lose the close frame, so the peer is left to do that. */
  deferClose(): void {
    if (!this.#outcome) this.#deferral = Promise.withResolvers();
  }

  close(code: number, reason: string): void {
    if (this.#outcome) return this.#deferral?.resolve();
    this.#outcome = { code, reason, local: true };
    // Until it is ready, which takes a few microtasks, the library would drop the close frame.
    this.#session.ready.then(
      () => this.#session.close({ closeCode: code, reason: reason.slice(0, MAX_REASON) }),
      ignore,
    );
  }

  #startSession({ isServer, subprotocol }: WebSocketOptions): Session {
    // Writes never block, since the outbox decides what waits. Only a peer that reads nothing gets near the bound.
    const writable = sinkOf((record) => {
      this.#socket.send(record);
      this.#checkUnsent();
    });
    const channel = {
      url: "",
      opened: Promise.resolve({
        readable: this.#intake.frames,
        writable,
        extensions: "",
        protocol: subprotocol,
      }),
      closed: this.#intake.ended.then((reason) => {
        this.#outcome ??= { reason, local: false };
        return { closeCode: SocketCode.normal, reason };
      }),
      // The socket is closed when the session has ended.
      close: ignore,
    };
    quietLibrary();
    const config = configOf(this.#limits);
    return isServer ? Session.accept(channel, { config }) : new Session(channel, { config });
  }

  #listen(): void {
    this.#socket.listen({
      message: (record) => {
        this.#heardAt = this.#clock.now();
        this.#intake.push(record);
      },
      pong: (payload) => {
        this.#heardAt = this.#clock.now();
        if (this.#receipts.answer(payload)) this.#intake.inject(EMPTY_RECORD);
        else this.#intake.waste();
      },
      wasted: () => {
        this.#intake.waste();
        this.#checkUnsent();
      },
      drained: () => {
        this.#fullTicks = 0;
        this.#outbox.run();
      },
      closed: (reason) => {
        this.#intake.close(reason);
        this.#socketClosed.resolve();
      },
    });
  }

  async #awaitEnd(): Promise<CloseInfo> {
    const outcome = await this.#session.closed.then(
      ({ closeCode, reason = "" }): CloseInfo => ({ code: closeCode, reason, local: false }),
      (error): CloseInfo => ({ reason: error.message, local: false }),
    );
    // A close frame outranks the end of the socket that follows it.
    if (!this.#outcome || (!this.#outcome.local && outcome.code !== undefined)) this.#outcome = outcome;
    this.#ticker.cancel();
    this.#receipts.close();
    this.#intake.discard();
    if (this.#deferral) {
      await within(
        this.#clock,
        PARTING_MS,
        Promise.race([this.#deferral.promise, this.#socketClosed.promise]),
      );
    }
    // By then the library has sent its close frame.
    this.#afterYield(() => this.#socket.close(SocketCode.normal, ""));
    if (this.#outcome.local) await this.#socketClosed.promise;
    return this.#outcome;
  }

  #halves({ readable, writable }: StreamPair, order: number, listener: ReadListener): BidiStream {
    return {
      send: new QmuxSend(writable, { outbox: this.#outbox, order, onBlocked: this.#countBlocked }),
      receive: new WebReceive(readable, listener),
    };
  }

  #checkUnsent(): void {
    if (this.#socket.unsent > this.#limits.unreadBytes) this.#refuse("it does not read", "unreadBytes");
  }

  readonly #countBlocked = (over: Promise<void>): void => {
    over.then(() => this.#blockedBidi--);
    if (++this.#blockedBidi > this.#limits.streams + MAX_EXTRA_BLOCKED) {
      this.#refuse("too many streams wait for credit", "unreadBytes");
    }
  };

  readonly #tick = (): void => {
    this.#ticker = this.#clock.after(TICK_MS, this.#tick);
    if (this.#socket.full) this.#fullTicks++;
    this.#intake.tick();
    this.#receipts.tick();
    // A full socket would only queue the pings.
    if (!this.#socket.full && this.#clock.now() - this.#heardAt >= KEEP_ALIVE_MS) {
      this.receipt?.(HIGHEST_ORDER);
    }
  };

  readonly #refuse = (reason: string, limit?: Cause): void => {
    if (this.#outcome) return this.#deferral?.resolve();
    this.#outcome = { reason, local: true };
    if (limit) this.#meter?.refuse(limit);
    this.#socket.close(SocketCode.policyViolation, reason);
    this.#intake.discard();
  };
}

function configOf({ streams }: Limits): Config {
  return {
    maxStreamsBidi: BigInt(streams),
    maxStreamsUni: BigInt(streams),
    maxData: 1n << 60n,
    maxStreamDataBidiLocal: STREAM_WINDOW,
    maxStreamDataBidiRemote: STREAM_WINDOW,
    maxStreamDataUni: STREAM_WINDOW,
    maxIdleTimeout: BigInt(IDLE_MS),
    maxDatagramFrameSize: BigInt(MAX_DATAGRAM_FRAME),
  };
}

function ended(): never {
  throw CONNECTION_ENDED;
}
