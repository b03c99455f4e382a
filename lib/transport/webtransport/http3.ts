/** As much HTTP/3 as WebTransport needs: SETTINGS, HEADERS, and telling the peer's streams apart. */

import { Inbox } from "../../inbox.ts";
import { DEFAULT_LIMITS } from "../../limits.ts";
import type { Rate } from "../../rate.ts";
import {
  type BidiStream,
  ClosedError,
  HIGHEST_ORDER,
  type ReceiveStream,
  StreamError,
} from "../connection.ts";
import { log, messageOf } from "../log.ts";
import type { QuicBidi, QuicLayer, QuicReceiveStream } from "../quic_layer.ts";
import { ignore } from "../ignore.ts";
import { ErrorCode, FrameType, Http3Error, Setting, StreamType, WEBTRANSPORT_CODES } from "./codes.ts";
import { concat, peekVarint, varints } from "../varints.ts";
import { frame, FrameReader } from "./frames.ts";
import { decodeFields, encodeFields, type Fields } from "./qpack.ts";
import { ReadAhead } from "./read_ahead.ts";

const MAX_SETTINGS_BYTES = 4096;

/**
 * The settings that are sent with the value 1. WebTransport drafts from 13 on are left out: they require
 * RESET_STREAM_AT, which both engines lack, and Safari is reported to wait for flow control capsules if it sees them.
 */
const ENABLED = [
  Setting.extendedConnect,
  Setting.datagrams,
  Setting.webTransportDraft02,
  Setting.webTransportDraft07,
];

/** QUIC's limit no longer counts a stream that has been read to its end, so those not yet accepted need another. */
const BACKLOG = { maxItems: 256 };

/** How many requests may be half sent, and how many may wait for SETTINGS with the rest of their stream unread. */
const MAX_REQUESTS = { halfSent: 64, beforeSettings: 2 } as const;

/** The bytes that each read of a stream that has overtaken its CONNECT is charged, in addition to its own. */
const EARLY_OVERHEAD = 1024;

/** The limits that HTTP/3 applies. */
type Limit = "headerSize" | "pendingBytes" | "wasteRate";

/** What a server does with requests. */
export interface Service {
  /** The most that a request's headers may take, encoded or decoded. */
  readonly headerSize: number;
  /** The most that streams may bring before there is a session. */
  readonly pendingBytes: number;
  /** The rate of streams that serve no purpose. */
  readonly waste: Rate;
  /** Answers a request, once the peer's SETTINGS have told which version of WebTransport it speaks. */
  request(request: Exchange): void;
  /** The peer is over a limit, and the connection is being closed. */
  exceeded(limit: Limit): void;
}

/** A request stream, read as far as the end of the peer's headers. */
export interface Exchange {
  /** The QUIC stream ID, which names the session if this is its CONNECT stream. */
  readonly id: number;
  readonly stream: QuicBidi;
  readonly frames: FrameReader;
  readonly fields: Fields;
}

/** A WebTransport stream, read as far as the end of its header. */
export interface Tagged<T> {
  readonly session: number;
  readonly stream: T;
}

/** One HTTP/3 connection, in either role. */
export class Http3 {
  readonly quic: QuicLayer;
  /** WebTransport streams, which may overtake the CONNECT that they belong to. */
  readonly uni: Inbox<Tagged<ReceiveStream>> = new Inbox(undefined, BACKLOG);
  readonly bidi: Inbox<Tagged<BidiStream>> = new Inbox(undefined, BACKLOG);
  /** Whether a session takes the streams. Until then a server reads them ahead, and counts their bytes. */
  hasSession = false;
  readonly #settings = Promise.withResolvers<Map<number, number> | null>();
  readonly #service?: Service;
  readonly #requests = { halfSent: 0, beforeSettings: 0 };
  #earlyBytes = 0;
  #control: "none" | "begun" | "settled" = "none";
  #expelled = false;

  /** A client gives no `service`. */
  constructor(quic: QuicLayer, service?: Service) {
    this.quic = quic;
    quic.mapCodes(WEBTRANSPORT_CODES);
    this.#service = service;
    this.quic.closed.then(() => {
      this.#settings.resolve(null);
      this.uni.close();
      this.bidi.close();
    });
    this.#sendSettings().catch(ignore);
    this.#acceptAll(this.uni, () => this.quic.acceptUni(), (stream) => this.#sortUni(stream));
    this.#acceptAll(this.bidi, () => this.quic.acceptBidi(), (stream) => this.#sortBidi(stream));
  }

  /** The peer's SETTINGS, or `null` if the connection ends without. */
  get settings(): Promise<Map<number, number> | null> {
    return this.#settings.promise;
  }

  /** Closes the connection for what went wrong in reading from it, unless only a stream or the peer is gone. */
  fail(error: unknown): void {
    if (error instanceof StreamError || error instanceof ClosedError) return;
    if (error instanceof Http3Error) {
      this.#expel(error, error.code === ErrorCode.excessiveLoad ? "headerSize" : undefined);
    } else {
      log.error("The HTTP/3 connection with {peer} failed: {cause}", {
        peer: this.quic.remoteHost,
        cause: messageOf(error),
        error,
      });
      this.quic.close(ErrorCode.internal, "internal error");
    }
  }

  /** Counts a stream that served no purpose. Too many close the connection. */
  waste(): void {
    if (this.#service?.waste.take() === false) this.#overload("wasteRate", "too many useless streams");
  }

  #overload(limit: Limit, reason: string): void {
    this.#expel(new Http3Error(ErrorCode.excessiveLoad, reason), limit);
  }

  #expel({ code, message: cause }: Http3Error, limit?: Limit): void {
    if (this.#expelled) return;
    this.#expelled = true;
    if (limit) this.#service?.exceeded(limit);
    log.info("Closing the HTTP/3 connection with {peer}: {cause}", { peer: this.quic.remoteHost, cause });
    this.quic.close(code, cause);
  }

  get #readsAhead(): boolean {
    return this.#service !== undefined && !this.hasSession;
  }

  /** A WebTransport stream from the end of its header on. */
  #body(stream: QuicReceiveStream, frames: FrameReader): ReceiveStream {
    stream.unread(frames.buffered);
    const more = (bytes: number) => {
      if (!this.#readsAhead) return false;
      this.#earlyBytes += bytes + EARLY_OVERHEAD;
      if (this.#earlyBytes <= this.#service!.pendingBytes) return true;
      this.#overload("pendingBytes", "too much was sent before CONNECT");
      return false;
    };
    return more(0) ? new ReadAhead(stream, more) : stream;
  }

  /** Waits for one stage of a request, which only so many may be in at once. */
  async #during<T>(stage: keyof typeof MAX_REQUESTS, wait: Promise<T>): Promise<T> {
    if (++this.#requests[stage] > MAX_REQUESTS[stage]) {
      this.#overload("pendingBytes", "too many requests wait");
    }
    try {
      return await wait;
    } finally {
      this.#requests[stage]--;
    }
  }

  async #sendSettings(): Promise<void> {
    const control = await this.quic.openUni(HIGHEST_ORDER);
    const { headerSize } = this.#service ?? DEFAULT_LIMITS;
    const settings = [Setting.maxFieldSectionSize, headerSize, ...ENABLED.flatMap((id) => [id, 1])];
    await control.write(concat(varints(StreamType.control), frame(FrameType.settings, varints(...settings))));
  }

  async #acceptAll<T>(
    inbox: Pick<Inbox<Tagged<T>>, "busy">,
    accept: () => Promise<T | null>,
    sort: (stream: T) => Promise<void>,
  ): Promise<void> {
    for (let stream; (stream = await accept());) {
      // Not awaited: a stream may stay empty for ever, as Chromium's QPACK streams do.
      sort(stream).catch((error) => error instanceof StreamError ? this.waste() : this.fail(error));
      if (!this.#readsAhead) await inbox.busy();
    }
  }

  async #sortUni(stream: QuicReceiveStream): Promise<void> {
    const frames = new FrameReader(stream);
    const type = await frames.varint();
    if (type === StreamType.webTransport) {
      const session = await frames.varint();
      if (session === null) return this.waste();
      this.uni.push({ session, stream: this.#body(stream, frames) });
    } else if (type === StreamType.control) {
      if (this.#control !== "none") throw new Http3Error(ErrorCode.streamCreation, "a second control stream");
      this.#control = "begun";
      this.#settings.resolve(await readSettings(frames));
      this.#control = "settled";
      await drain(stream);
    } else if (type === StreamType.qpackEncoder || type === StreamType.qpackDecoder) {
      // A peer needs one stream of each type, which is far below the rate.
      this.waste();
      await drain(stream);
    } else {
      // With no read pending, STOP_SENDING goes out at once, and a peer can take it as a receipt.
      stream.stop(0);
      this.waste();
    }
  }

  async #sortBidi(stream: QuicBidi): Promise<void> {
    let kept = false;
    try {
      const { id } = stream.receive;
      const frames = new FrameReader(stream.receive);
      const type = await frames.varint();
      if (type === FrameType.webTransport) {
        const session = await frames.varint();
        if (session === null) return this.waste();
        this.bidi.push({
          session,
          stream: { send: stream.send, receive: this.#body(stream.receive, frames) },
        });
        kept = true;
      } else if (type === null) this.waste();
      else if (this.#service) {
        const fields = await this.#during("halfSent", readHeaders(frames, type, this.#service.headerSize));
        if (!fields) return this.waste();
        if (this.#control !== "settled" && !await this.#during("beforeSettings", this.settings)) return;
        this.#service.request({ id, stream, frames, fields });
        kept = true;
      }
    } finally {
      if (!kept) discard(stream);
    }
  }
}

/** Ends both halves of a stream. */
export function discard({ send, receive }: BidiStream): void {
  send.finish();
  receive.stop(0);
}

/** Encodes a HEADERS frame. */
export function headers(fields: Record<string, string>): Uint8Array {
  return frame(FrameType.headers, encodeFields(fields));
}

/** Reads on from a frame of `type` to the next HEADERS, or to the stream's end: then the result is `null`. */
export async function readHeaders(
  frames: FrameReader,
  type: number | null,
  limit: number = DEFAULT_LIMITS.headerSize,
): Promise<Fields | null> {
  for (; type !== null; type = await frames.varint()) {
    if (type === FrameType.headers) return decodeFields(await frames.payload(limit), limit);
    if (type === FrameType.data) throw new Http3Error(ErrorCode.frameUnexpected, "DATA came before HEADERS");
    await frames.skip();
  }
  return null;
}

/** Reads the frame that a control stream must start with. */
export async function readSettings(frames: FrameReader): Promise<Map<number, number>> {
  if (await frames.varint() !== FrameType.settings) {
    throw new Http3Error(ErrorCode.missingSettings, "the control stream does not start with SETTINGS");
  }
  const settings = new Map<number, number>();
  for (let rest = await frames.payload(MAX_SETTINGS_BYTES); rest.length > 0;) {
    const id = peekVarint(rest);
    const value = id && peekVarint(rest.subarray(id.size));
    if (!value) throw new Http3Error(ErrorCode.frame, "SETTINGS end inside a setting");
    settings.set(id.value, value.value);
    rest = rest.subarray(id.size + value.size);
  }
  return settings;
}

/** Stopping one of HTTP/3's own streams would end the connection, so what follows on it is read and dropped. */
async function drain(stream: QuicReceiveStream): Promise<void> {
  while (await stream.read());
}
