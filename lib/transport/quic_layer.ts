/** What HTTP/3 needs of a QUIC connection beyond a Connection. Each engine provides it. */

import { type Connection, type ReceiveStream, type SendStream, StreamError } from "./connection.ts";

/** How many streams are accepted before other connections get a turn. One packet can open all that are allowed. */
export const STREAMS_PER_TURN = 8;

/** How an application's codes appear in RESET_STREAM and STOP_SENDING. */
export interface StreamCodes {
  /** The error that stands for a code of the peer's. */
  errorFor(wireCode: number): Error;
  /** What is sent for a code of this end's. */
  codeFor(code: number): number;
}

/** Raw QUIC sends codes as they are. */
export const RAW_CODES: StreamCodes = { errorFor: (code) => new StreamError(code), codeFor: (code) => code };

/** The sending half of a QUIC stream. */
export interface QuicSendStream extends SendStream {
  /** Looks for STOP_SENDING now, and returns false if it cannot. Absent where that frame is an event. */
  check?(): boolean;
}

/** The receiving half of a QUIC stream. */
export interface QuicReceiveStream extends ReceiveStream {
  /** The QUIC stream ID. It must be read before the stream has ended. */
  readonly id: number;
  /** Puts back the tail of the last read, for the next one. */
  unread(bytes: Uint8Array): void;
}

/** Both halves of a bidirectional QUIC stream. */
export interface QuicBidi {
  readonly send: QuicSendStream;
  readonly receive: QuicReceiveStream;
}

/** Raw QUIC, and the layer below a WebTransport session. */
export interface QuicLayer extends Connection {
  /** Whether the peer has acknowledged every RESET_STREAM. Absent where none can be sent. */
  readonly resetsDelivered?: boolean;
  openUni(order: number): Promise<QuicSendStream>;
  openBidi(order: number): Promise<QuicBidi>;
  acceptUni(): Promise<QuicReceiveStream | null>;
  acceptBidi(): Promise<QuicBidi | null>;
  /** Replaces {@linkcode RAW_CODES}. */
  mapCodes(codes: StreamCodes): void;
  /**
   * Acts as if closed, for all but the stream that is `spared`, while what was written still goes out. What the peer
   * sends meanwhile is read and dropped: unread it would fill the windows, and STOP_SENDING would hide why it ends.
   * So would a reset, and none is sent any more.
   */
  linger(spared?: QuicBidi): void;
}
