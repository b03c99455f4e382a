import { MessageChannel, receiveMessageOnPort } from "node:worker_threads";
import { Inbox } from "../../inbox.ts";
import {
  type BidiStream,
  type CloseInfo,
  type Connection,
  CONNECTION_ENDED,
  type ReceiveStream,
  type SendStream,
} from "../connection.ts";
import { MAX_DATAGRAM, MAX_UNREAD_DATAGRAMS } from "../in_process.ts";
import { type Fields, Frame, Outbox, readFrames } from "./frames.ts";
import { PortReceiveStream } from "./receive.ts";
import { PortSendStream } from "./send.ts";

/** The sender is told each time that so many datagrams have been read. */
const CREDIT_DATAGRAMS = 256;

/** What both ends of the connection must be given. */
export interface PortOptions {
  /** Such as `moqt-22`. */
  readonly protocol: string;
  /** The path and query of the session. */
  readonly path: string;
}

/** Makes one end of a connection of `port`, which it then owns. The channel's other port must be used likewise. */
export function portConnection(port: MessagePort, options: PortOptions): Connection {
  return new PortConnection(withCloseEvent(port), options);
}

/** Deno fires `close` only on a port that Node's API has made or received, so `port` is sent through that API. */
function withCloseEvent(port: MessagePort): MessagePort {
  const { port1, port2 } = new MessageChannel();
  (port1 as unknown as MessagePort).postMessage(port, [port]);
  const { message } = receiveMessageOnPort(port2)!;
  port1.close();
  port2.close();
  return message;
}

class PortConnection implements Connection {
  readonly kind = "memory";
  readonly remoteHost = "in-process";
  readonly resets = true;
  readonly maxDatagramSize = MAX_DATAGRAM;
  readonly protocol: string;
  readonly path: string;
  readonly closed: Promise<CloseInfo>;
  readonly #ending = Promise.withResolvers<CloseInfo>();
  readonly #outbox: Outbox;
  readonly #uni = new Inbox<ReceiveStream>();
  readonly #bidi = new Inbox<BidiStream>();
  readonly #datagrams = new Inbox<Uint8Array>();
  /** The open halves of streams. An ID is positive if this end opened the stream, and negative if the peer did. */
  readonly #sending = new Map<number, PortSendStream>();
  readonly #receiving = new Map<number, PortReceiveStream>();
  /** The receipts that await their answers, oldest first. */
  readonly #receipts: ((answered: boolean) => void)[] = [];
  #lastId = 0;
  /** The sender counts the datagrams, since those that a busy thread has yet to receive take memory too. */
  #datagramCredit = MAX_UNREAD_DATAGRAMS;
  #datagramsRead = 0;
  #isOpen = true;

  constructor(port: MessagePort, { protocol, path }: PortOptions) {
    this.protocol = protocol;
    this.path = path;
    this.closed = this.#ending.promise;
    this.#outbox = new Outbox(port);
    port.addEventListener("close", () => this.#end({ reason: "the other thread has gone", local: false }));
    port.onmessage = ({ data }) => readFrames(data, this.#receive);
  }

  openUni(): Promise<SendStream> {
    if (!this.#isOpen) return Promise.reject(CONNECTION_ENDED);
    const id = ++this.#lastId;
    this.#outbox.send({ type: Frame.OPEN_UNI, id });
    return Promise.resolve(new PortSendStream(id, this.#outbox, this.#sending));
  }

  openBidi(): Promise<BidiStream> {
    if (!this.#isOpen) return Promise.reject(CONNECTION_ENDED);
    const id = ++this.#lastId;
    this.#outbox.send({ type: Frame.OPEN_BIDI, id });
    return Promise.resolve(this.#bothHalves(id));
  }

  acceptUni(): Promise<ReceiveStream | null> {
    return this.#uni.take();
  }

  acceptBidi(): Promise<BidiStream | null> {
    return this.#bidi.take();
  }

  sendDatagram(bytes: Uint8Array): boolean {
    if (!this.#isOpen || bytes.length > MAX_DATAGRAM) return false;
    if (this.#datagramCredit > 0) {
      this.#datagramCredit--;
      this.#outbox.send({ type: Frame.DATAGRAM, bytes: new Uint8Array(bytes) });
    }
    return true;
  }

  async readDatagram(): Promise<Uint8Array | null> {
    const bytes = await this.#datagrams.take();
    if (++this.#datagramsRead % CREDIT_DATAGRAMS === 0) {
      this.#outbox.send({ type: Frame.DATAGRAM_CREDIT, value: CREDIT_DATAGRAMS });
    }
    return bytes;
  }

  /** The other thread answers, so a session's window closes when that thread falls behind. */
  receipt(): Promise<boolean> {
    if (!this.#isOpen) return Promise.resolve(false);
    this.#outbox.send({ type: Frame.PING });
    return new Promise((resolve) => this.#receipts.push(resolve));
  }

  close(code: number, reason: string): void {
    this.#outbox.send({ type: Frame.CLOSE, value: code, bytes: new TextEncoder().encode(reason) });
    this.#end({ code, reason, local: true });
  }

  #bothHalves(id: number): BidiStream {
    return {
      send: new PortSendStream(id, this.#outbox, this.#sending),
      receive: new PortReceiveStream(id, this.#outbox, this.#receiving),
    };
  }

  /** A frame for a stream that is not open crossed the frame that ended the stream, and is ignored. */
  readonly #receive = ({ type, id: peersId, value, bytes }: Required<Fields>): void => {
    if (!this.#isOpen) return;
    const id = -peersId;
    switch (type) {
      case Frame.OPEN_UNI:
        return this.#uni.push(new PortReceiveStream(id, this.#outbox, this.#receiving));
      case Frame.OPEN_BIDI:
        return this.#bidi.push(this.#bothHalves(id));
      case Frame.DATA:
        return this.#receiving.get(id)?.push(bytes);
      case Frame.FIN:
        return this.#receiving.get(id)?.end();
      case Frame.RESET:
        return this.#receiving.get(id)?.end(value);
      case Frame.STOP:
        return this.#sending.get(id)?.stopped(value);
      case Frame.CREDIT:
        return this.#sending.get(id)?.grant(value);
      case Frame.DATAGRAM:
        return this.#datagrams.push(bytes);
      case Frame.DATAGRAM_CREDIT:
        return void (this.#datagramCredit += value);
      case Frame.PING:
        return this.#outbox.send({ type: Frame.PONG });
      case Frame.PONG:
        return this.#receipts.shift()!(true);
      case Frame.CLOSE:
        return this.#end({ code: value, reason: new TextDecoder().decode(bytes), local: false });
    }
  };

  #end(info: CloseInfo): void {
    if (!this.#isOpen) return;
    this.#isOpen = false;
    this.#outbox.close();
    this.#ending.resolve(info);
    for (const inbox of [this.#uni, this.#bidi, this.#datagrams]) inbox.close();
    for (const stream of this.#sending.values()) stream.fail(CONNECTION_ENDED);
    for (const stream of this.#receiving.values()) stream.discard(CONNECTION_ENDED);
    for (const answer of this.#receipts.splice(0)) answer(false);
  }
}
