/** A Connection over a browser's WebTransport. */

import { systemClock } from "../../clock.ts";
import {
  type BidiStream,
  type CloseInfo,
  type Connection,
  CONNECTION_ENDED,
  type ReceiveStream,
  type SendStream,
} from "../connection.ts";
import { WebReceive } from "../web_streams.ts";
import { BrowserSend, streamError } from "./send.ts";

/** Chromium fails a new stream that has no credit, and says nothing when more comes. So it is asked again this often. */
const RETRY_MS = 10;

/** How many datagrams may wait in each direction. A browser's default is one. */
const DATAGRAM_QUEUE = 1024;

/** The attributes that size those queues, under the specification's former names and its present ones. */
const QUEUE_SIZES = [
  "incomingHighWaterMark",
  "outgoingHighWaterMark",
  "incomingMaxBufferedDatagrams",
  "outgoingMaxBufferedDatagrams",
];

/** A WebTransport session that is ready. */
export class BrowserConnection implements Connection {
  readonly kind = "webtransport";
  readonly scheme = "https";
  readonly resets = true;
  readonly protocol: string;
  readonly remoteHost: string;
  readonly path: string;
  readonly closed: Promise<CloseInfo>;
  readonly #transport: WebTransport;
  readonly #uni: ReadableStreamDefaultReader<ReadableStream<Uint8Array>>;
  readonly #bidi: ReadableStreamDefaultReader<WebTransportBidirectionalStream>;
  readonly #datagramsIn: ReadableStreamDefaultReader<Uint8Array>;
  readonly #datagramsOut: WritableStreamDefaultWriter<Uint8Array>;
  #waitingDatagrams = 0;
  #outcome?: CloseInfo;

  constructor(transport: WebTransport, { url, protocol }: { url: URL; protocol: string }) {
    this.protocol = protocol;
    this.remoteHost = url.hostname;
    this.path = url.pathname + url.search;
    this.#transport = transport;
    this.#uni = transport.incomingUnidirectionalStreams.getReader();
    this.#bidi = transport.incomingBidirectionalStreams.getReader();
    const datagrams: WebTransportDatagramDuplexStream & { createWritable?(): WritableStream } =
      transport.datagrams;
    for (const name of QUEUE_SIZES) if (name in datagrams) Reflect.set(datagrams, name, DATAGRAM_QUEUE);
    this.#datagramsIn = datagrams.readable.getReader();
    this.#datagramsOut = (datagrams.createWritable?.() ?? datagrams.writable).getWriter();
    this.closed = transport.closed.then(
      ({ closeCode, reason = "" }): CloseInfo => ({ code: closeCode, reason, local: false }),
      (error): CloseInfo => ({ reason: String(error?.message ?? error), local: false }),
    ).then((info) => this.#outcome ??= info);
  }

  async openUni(order: number): Promise<SendStream> {
    return new BrowserSend(
      await this.#open(() => this.#transport.createUnidirectionalStream(optionsAt(order))),
    );
  }

  async openBidi(order: number): Promise<BidiStream> {
    return halvesOf(await this.#open(() => this.#transport.createBidirectionalStream(optionsAt(order))));
  }

  async acceptUni(): Promise<ReceiveStream | null> {
    const stream = await nextOf(this.#uni);
    return stream && new WebReceive(stream, undefined, streamError);
  }

  async acceptBidi(): Promise<BidiStream | null> {
    const streams = await nextOf(this.#bidi);
    return streams && halvesOf(streams);
  }

  get maxDatagramSize(): number {
    return this.#outcome ? 0 : this.#transport.datagrams.maxDatagramSize;
  }

  sendDatagram(bytes: Uint8Array): boolean {
    if (this.#outcome || bytes.length > this.maxDatagramSize) return false;
    if (this.#waitingDatagrams >= DATAGRAM_QUEUE) return true;
    this.#waitingDatagrams++;
    const taken = () => this.#waitingDatagrams--;
    this.#datagramsOut.write(bytes).then(taken, taken);
    return true;
  }

  readDatagram(): Promise<Uint8Array | null> {
    return nextOf(this.#datagramsIn);
  }

  close(code: number, reason: string): void {
    if (this.#outcome) return;
    this.#outcome = { code, reason, local: true };
    this.#transport.close({ closeCode: code, reason });
  }

  async #open<T>(create: () => Promise<T>): Promise<T> {
    while (!this.#outcome) {
      const stream = await create().catch(() => undefined);
      if (stream) return stream;
      await new Promise<void>((resolve) => systemClock.after(RETRY_MS, resolve));
    }
    throw CONNECTION_ENDED;
  }
}

function optionsAt(sendOrder: number): WebTransportSendStreamOptions & { waitUntilAvailable: true } {
  return { sendOrder, waitUntilAvailable: true };
}

function halvesOf({ readable, writable }: WebTransportBidirectionalStream): BidiStream {
  return { send: new BrowserSend(writable), receive: new WebReceive(readable, undefined, streamError) };
}

async function nextOf<T>(reader: ReadableStreamDefaultReader<T>): Promise<T | null> {
  return (await reader.read().catch(() => null))?.value ?? null;
}
