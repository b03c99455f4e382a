/** As much HTTP/3 as WebTransport needs: SETTINGS, HEADERS, and telling the peer's streams apart. */

import { Inbox } from "../../inbox.ts";
import { DEFAULT_LIMITS } from "../../limits.ts";
import { ClosedError, HIGHEST_ORDER, StreamError } from "../connection.ts";
import { log, messageOf } from "../log.ts";
import { type QuicBidi, QuicConnection } from "../quic/connection.ts";
import type { QuicReceive } from "../quic/receive.ts";
import { ignore } from "../quic/stream_parent.ts";
import { ErrorCode, FrameType, Http3Error, Setting, streamErrorFor, StreamType } from "./codes.ts";
import { concat, frame, FrameReader, peekVarint, varints } from "./frames.ts";
import { decodeFields, encodeFields, type Fields } from "./qpack.ts";

const MAX_SETTINGS_BYTES = 4096;

/** QUIC's limit no longer counts a stream that has been read to its end, so those not yet accepted need another. */
const BACKLOG = { maxItems: 256 };

/** What a server does with requests. */
export interface Service {
  /** The most that a request's headers may take, encoded or decoded. */
  readonly headerSize: number;
  request(request: Exchange): Promise<void>;
  /** A frame was over its limit, and the connection is being closed. */
  oversized(): void;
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
  readonly quic: QuicConnection;
  /** WebTransport streams, which may overtake the CONNECT that they belong to. */
  readonly uni: Inbox<Tagged<QuicReceive>> = new Inbox(undefined, BACKLOG);
  readonly bidi: Inbox<Tagged<QuicBidi>> = new Inbox(undefined, BACKLOG);
  readonly #settings = Promise.withResolvers<Map<number, number> | null>();
  readonly #service?: Service;

  /** A client gives no `service`. */
  constructor(conn: Deno.QuicConn, service?: Service) {
    this.quic = new QuicConnection(conn, streamErrorFor);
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
    const details = { peer: this.quic.remoteHost, cause: messageOf(error) };
    if (error instanceof Http3Error) {
      if (error.code === ErrorCode.excessiveLoad) this.#service?.oversized();
      log.info("Closing the HTTP/3 connection with {peer}: {cause}", details);
      this.quic.close(error.code, error.message);
    } else {
      log.error("The HTTP/3 connection with {peer} failed: {cause}", { ...details, error });
      this.quic.close(ErrorCode.internal, "internal error");
    }
  }

  async #sendSettings(): Promise<void> {
    const control = await this.quic.openUni(HIGHEST_ORDER);
    const { headerSize } = this.#service ?? DEFAULT_LIMITS;
    const settings = Object.values(Setting).flatMap((
      id,
    ) => [id, id === Setting.maxFieldSectionSize ? headerSize : 1]);
    await control.write(concat(varints(StreamType.control), frame(FrameType.settings, varints(...settings))));
  }

  async #acceptAll<T>(
    inbox: Inbox<Tagged<T>>,
    accept: () => Promise<T | null>,
    sort: (stream: T) => Promise<void>,
  ): Promise<void> {
    for (let stream; (stream = await accept());) {
      // Not awaited: a stream may stay empty for ever, as Chromium's QPACK streams do.
      sort(stream).catch((error) => this.fail(error));
      await inbox.busy();
    }
  }

  async #sortUni(stream: QuicReceive): Promise<void> {
    const frames = new FrameReader(stream);
    const type = await frames.varint();
    if (type === StreamType.webTransport) {
      const session = await frames.varint();
      if (session === null) return;
      stream.unread(frames.buffered);
      this.uni.push({ session, stream });
    } else if (type === StreamType.control) {
      this.#settings.resolve(await readSettings(frames));
      await drain(stream);
    } else if (type === StreamType.qpackEncoder || type === StreamType.qpackDecoder) {
      await drain(stream);
    } else {
      // With no read pending, STOP_SENDING goes out at once, and a peer can take it as a receipt.
      stream.stop(0);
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
        if (session === null) return;
        stream.receive.unread(frames.buffered);
        this.bidi.push({ session, stream });
        kept = true;
      } else if (this.#service) {
        const fields = await readHeaders(frames, type, this.#service.headerSize);
        if (!fields) return;
        await this.#service.request({ id, stream, frames, fields });
        kept = true;
      }
    } finally {
      if (!kept) discard(stream);
    }
  }
}

/** Ends both halves of a stream. */
export function discard({ send, receive }: QuicBidi): void {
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
async function drain(stream: QuicReceive): Promise<void> {
  while (await stream.read());
}
