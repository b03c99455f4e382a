/** One end of the in-memory link. */

import { type Clock, type Timer, within } from "../../../lib/clock.ts";
import { Inbox } from "../../../lib/inbox.ts";
import {
  type BidiStream,
  ClosedError,
  type CloseInfo,
  type Connection,
  LOWEST_ORDER,
  type ReceiveStream,
  type SendStream,
} from "../../../lib/transport/connection.ts";
import { StreamCredit } from "./credit.ts";
import { DATAGRAM_BACKLOG, type Packet, type Path } from "./path.ts";
import { SendBuffer, StreamInbox } from "./queues.ts";
import { Receiver } from "./receiver.ts";
import { Sender } from "./sender.ts";

const IDLE_TIMEOUT_MS = 5000;
const RECEIPT_TIMEOUT_MS = 10_000;

/** What stays fixed for the life of a link. */
export interface LinkSettings {
  /** The negotiated protocol. Default `moqt-22`. */
  readonly protocol: string;
  /** False takes RESET_STREAM away and makes STOP_SENDING behave as in Deno. Default true. */
  readonly resets: boolean;
  /** Whether streams have `undelivered`, and can be reset after their FIN, as on quinn. Default false. */
  readonly acknowledges: boolean;
  /** Whether the ends have a `receipt` method. Default false. */
  readonly receipts: boolean;
  /** How many streams of each kind an end may have open. Default 1,000. */
  readonly maxStreams: number;
  /** How many bytes of a stream may be written but unread. Default 1.25 MB. */
  readonly streamWindow: number;
  /** How many bytes of all streams may be written but unacknowledged. Default 10 MB. */
  readonly connectionBuffer: number;
  /** Default 1,200. */
  readonly maxDatagramSize: number;
  /** The most bytes that one read returns. Default unlimited. */
  readonly slice: number;
}

/** A {@linkcode Connection} whose peer is another object in this process. */
export class MemoryConnection implements Connection {
  readonly kind = "memory";
  readonly receiptNeedsStream: boolean;
  readonly remoteHost = "127.0.0.1";
  readonly protocol: string;
  readonly resets: boolean;
  readonly closed: Promise<CloseInfo>;
  declare readonly receipt?: (order?: number) => Promise<boolean>;
  /** For the streams that this end opens. */
  readonly credit: { readonly uni: StreamCredit; readonly bidi: StreamCredit };

  readonly #clock: Clock;
  readonly #settings: LinkSettings;
  readonly #out: Path;
  readonly #in: Path;
  readonly #buffer: SendBuffer;
  readonly #uni = new StreamInbox<ReceiveStream>();
  readonly #bidi = new StreamInbox<BidiStream>();
  readonly #datagrams = new Inbox<Uint8Array>();
  /** The stream halves and receipts that the end of the connection would interrupt. */
  readonly #live = new Set<{ fail(error: Error): void }>();
  readonly #closed = Promise.withResolvers<CloseInfo>();
  #peer!: MemoryConnection;
  #error?: ClosedError;
  #idleTimer?: Timer;

  constructor(clock: Clock, settings: LinkSettings, paths: { out: Path; in: Path }) {
    this.#clock = clock;
    this.#settings = settings;
    this.#out = paths.out;
    this.#in = paths.in;
    this.#buffer = new SendBuffer(settings.connectionBuffer);
    this.protocol = settings.protocol;
    this.resets = settings.resets;
    this.closed = this.#closed.promise;
    this.credit = {
      uni: new StreamCredit(settings.maxStreams, paths.in),
      bidi: new StreamCredit(settings.maxStreams, paths.in),
    };
    this.receiptNeedsStream = settings.receipts;
    if (settings.receipts) this.receipt = (order = LOWEST_ORDER) => this.#receipt(order);
  }

  /** Makes this end and `peer` each other's peer. */
  join(peer: MemoryConnection): void {
    this.#peer = peer;
    peer.#peer = this;
  }

  /** Sends nothing more, and ends after the idle timeout. */
  sever(): void {
    this.#out.cut();
    if (this.#error) return;
    const lost = { reason: "timed out", local: false };
    this.#idleTimer ??= this.#clock.after(IDLE_TIMEOUT_MS, () => this.#end(lost));
  }

  async openUni(order: number): Promise<SendStream> {
    await this.credit.uni.take();
    if (this.#error) throw this.#error;
    const { send, receive } = this.#pipe(order, {
      dataArrived: () => surface(),
      receiverDone: () => this.credit.uni.release(),
    });
    const surface = this.#peer.#uni.expect(receive);
    return send;
  }

  async openBidi(order: number): Promise<BidiStream> {
    await this.credit.bidi.take();
    if (this.#error) throw this.#error;
    let peerHalves = 2;
    const halfDone = () => {
      if (--peerHalves === 0) this.credit.bidi.release();
    };
    const forth = this.#pipe(order, { dataArrived: () => surface(), receiverDone: halfDone });
    const back = this.#peer.#pipe(0, { stopArrived: () => surface(), senderDone: halfDone });
    const surface = this.#peer.#bidi.expect({ send: back.send, receive: forth.receive });
    return { send: forth.send, receive: back.receive };
  }

  acceptUni(): Promise<ReceiveStream | null> {
    return this.#uni.take();
  }

  acceptBidi(): Promise<BidiStream | null> {
    return this.#bidi.take();
  }

  get maxDatagramSize(): number {
    return this.#settings.maxDatagramSize;
  }

  sendDatagram(bytes: Uint8Array): boolean {
    if (this.#error || bytes.length > this.#settings.maxDatagramSize) return false;
    const copy = new Uint8Array(bytes);
    this.#out.sendDatagram({ size: copy.length, arrive: () => this.#peer.#datagramArrived(copy) });
    return true;
  }

  readDatagram(): Promise<Uint8Array | null> {
    return this.#datagrams.take();
  }

  close(code: number, reason: string): void {
    this.#out.signal(() => this.#peer.#end({ code, reason, local: false }));
    this.#end({ code, reason, local: true });
  }

  /** Beyond the backlog the oldest datagram is lost. */
  #datagramArrived(bytes: Uint8Array): void {
    this.#datagrams.push(bytes);
    if (this.#datagrams.size > DATAGRAM_BACKLOG) this.#datagrams.take();
  }

  /** One direction of a stream: a sending half here, joined to a receiving half at the peer. */
  #pipe(
    order: number,
    on: Partial<Record<"dataArrived" | "stopArrived" | "senderDone" | "receiverDone", () => void>>,
  ): { send: Sender; receive: Receiver } {
    const { resets, acknowledges, slice, streamWindow } = this.#settings;
    const send: Sender = new Sender({
      clock: this.#clock,
      path: this.#out,
      buffer: this.#buffer,
      order,
      window: streamWindow,
      resets,
      acknowledges,
      dataArrived: (bytes, fin) => {
        const { length } = bytes;
        this.#in.signal(() => {
          this.#buffer.release(length);
          if (fin) send.acknowledged = true;
        });
        receive.dataArrived(bytes, fin);
        on.dataArrived?.();
      },
      resetArrived: (code) => {
        if (acknowledges) this.#in.signal(() => send.acknowledged = true);
        receive.resetArrived(code);
        on.dataArrived?.();
      },
      done: () => {
        this.#live.delete(send);
        on.senderDone?.();
      },
    });
    const receive: Receiver = new Receiver({
      slice,
      resets: this.#peer.resets,
      sendWindow: (count) => this.#in.signal(() => send.windowArrived(count)),
      sendStop: (code) =>
        this.#in.signal(() => {
          send.stopArrived(code);
          on.stopArrived?.();
        }),
      done: () => {
        this.#peer.#live.delete(receive);
        on.receiverDone?.();
      },
    });
    this.#live.add(send);
    this.#peer.#live.add(receive);
    return { send, receive };
  }

  async #receipt(order: number): Promise<boolean> {
    if (this.#error) return false;
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const marker: Packet[] = [{ size: 1, arrive: () => this.#in.signal(() => resolve(true)) }];
    const waiter = { fail: () => resolve(false) };
    this.#live.add(waiter);
    this.#out.offer({ order, nextPacket: () => marker.pop() });
    const answered = await within(this.#clock, RECEIPT_TIMEOUT_MS, promise);
    this.#live.delete(waiter);
    return answered ?? false;
  }

  #end(info: CloseInfo): void {
    if (this.#error) return;
    this.#error = new ClosedError(`the connection has ended: ${info.reason}`);
    this.#closed.resolve(info);
    this.#idleTimer?.cancel();
    this.#out.shut();
    this.#buffer.close();
    for (const part of [this.#uni, this.#bidi, this.#datagrams, this.credit.uni, this.credit.bidi]) {
      part.close();
    }
    for (const part of this.#live) part.fail(this.#error);
    this.#live.clear();
  }
}
