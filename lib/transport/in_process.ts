/** Two Connections in one process, joined with no socket. */

import { yieldTurn } from "../event_loop.ts";
import { Inbox } from "../inbox.ts";
import {
  type BidiStream,
  type CloseInfo,
  type Connection,
  CONNECTION_ENDED,
  type ReceiveStream,
  type SendStream,
} from "./connection.ts";
import { Pipe } from "./pipe.ts";

/** As much as any other transport carries, so that every datagram can be passed on to this one. */
export const MAX_DATAGRAM = 1500;

/** Datagrams are lost while this many wait to be read. */
export const MAX_UNREAD_DATAGRAMS = 4096;

/** What both ends of the connection agree on. */
export interface InProcessOptions {
  /** Such as `moqt-22`. */
  readonly protocol: string;
  /** The path and query of the session. */
  readonly path: string;
  /** How many streams of each kind an end may have open. */
  readonly streams: number;
}

/** Makes both ends of a connection. */
export function inProcessPair(options: InProcessOptions): { client: Connection; server: Connection } {
  const client: End = new End(options, () => server);
  const server: End = new End(options, () => client);
  return { client, server };
}

/** The streams of one kind that an end may still open. */
class StreamCredit {
  #free: number;
  readonly #waiting: (() => void)[] = [];

  constructor(streams: number) {
    this.#free = streams;
  }

  /** Takes one stream's credit, in order of asking. */
  take(): Promise<void> {
    return this.#free-- > 0 ? Promise.resolve() : new Promise((resolve) => this.#waiting.push(resolve));
  }

  give(): void {
    this.#free++;
    this.#waiting.shift()?.();
  }

  /** Lets all that wait go on, to find the connection closed. */
  lift(): void {
    this.#free = Infinity;
    for (const resume of this.#waiting.splice(0)) resume();
  }
}

class End implements Connection {
  readonly kind = "memory";
  readonly remoteHost = "in-process";
  readonly resets = true;
  readonly maxDatagramSize = MAX_DATAGRAM;
  readonly protocol: string;
  readonly path: string;
  readonly closed: Promise<CloseInfo>;
  readonly #peer: () => End;
  readonly #ending = Promise.withResolvers<CloseInfo>();
  readonly #uniCredit: StreamCredit;
  readonly #bidiCredit: StreamCredit;
  readonly #uni = new Inbox<ReceiveStream>();
  readonly #bidi = new Inbox<BidiStream>();
  readonly #datagrams = new Inbox<Uint8Array>();
  /** The pipes of the open streams that this end has opened. */
  readonly #pipes = new Set<Pipe>();
  #isOpen = true;

  constructor({ protocol, path, streams }: InProcessOptions, peer: () => End) {
    this.protocol = protocol;
    this.path = path;
    this.closed = this.#ending.promise;
    this.#peer = peer;
    this.#uniCredit = new StreamCredit(streams);
    this.#bidiCredit = new StreamCredit(streams);
  }

  async openUni(): Promise<SendStream> {
    await this.#uniCredit.take();
    const pipe = this.#pipe(() => this.#uniCredit.give());
    this.#peer().#uni.push(pipe);
    return pipe;
  }

  async openBidi(): Promise<BidiStream> {
    await this.#bidiCredit.take();
    let halves = 2;
    const halfEnded = () => --halves === 0 && this.#bidiCredit.give();
    const [out, back] = [this.#pipe(halfEnded), this.#pipe(halfEnded)];
    this.#peer().#bidi.push({ send: back, receive: out });
    return { send: out, receive: back };
  }

  acceptUni(): Promise<ReceiveStream | null> {
    return this.#uni.take();
  }

  acceptBidi(): Promise<BidiStream | null> {
    return this.#bidi.take();
  }

  sendDatagram(bytes: Uint8Array): boolean {
    if (!this.#isOpen || bytes.length > MAX_DATAGRAM) return false;
    const unread = this.#peer().#datagrams;
    if (unread.size < MAX_UNREAD_DATAGRAMS) unread.push(new Uint8Array(bytes));
    return true;
  }

  readDatagram(): Promise<Uint8Array | null> {
    return this.#datagrams.take();
  }

  /** What has been taken is with the peer already. The answer waits a turn, so that asking in a loop blocks nothing. */
  async receipt(): Promise<boolean> {
    await yieldTurn();
    return this.#isOpen;
  }

  close(code: number, reason: string): void {
    if (!this.#isOpen) return;
    this.#end({ code, reason, local: true });
    this.#peer().#end({ code, reason, local: false });
  }

  #pipe(ended: () => void): Pipe {
    if (!this.#isOpen) throw CONNECTION_ENDED;
    const pipe: Pipe = new Pipe(() => this.#pipes.delete(pipe) && ended());
    this.#pipes.add(pipe);
    return pipe;
  }

  #end(info: CloseInfo): void {
    this.#isOpen = false;
    this.#ending.resolve(info);
    for (const inbox of [this.#uni, this.#bidi, this.#datagrams]) inbox.close();
    for (const credit of [this.#uniCredit, this.#bidiCredit]) credit.lift();
    for (const pipe of this.#pipes) pipe.fail(CONNECTION_ENDED);
  }
}
