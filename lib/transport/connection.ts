/** What a MoQT session needs from QUIC, WebTransport, WebSocket or the in-memory link. */

/** How a connection ended. */
export interface CloseInfo {
  /** The application's close code. Absent when the connection was lost rather than closed. */
  readonly code?: number;
  /** Why, in words. It may be empty. */
  readonly reason: string;
  /** Whether this end closed it. */
  readonly local: boolean;
}

/** The peer reset a stream that we read, or stopped one that we write. */
export class StreamError extends Error {
  override readonly name = "StreamError";

  constructor(readonly code: number) {
    super(`the peer ended the stream with code ${code}`);
  }
}

/** The connection is gone. */
export class ClosedError extends Error {
  /** Always "ClosedError". */
  override readonly name = "ClosedError";
}

/** Shared, since thousands of streams may fail at once and an Error is costly to make. */
export const CONNECTION_ENDED: ClosedError = new ClosedError("the connection has ended");

/** What a write after `finish` or `reset` fails with. */
export const STREAM_FINISHED: ClosedError = new ClosedError("the stream has been finished");

/** The sending half of a stream. Only `write` can fail, and the rest do nothing on a stream that has ended, except as stated. */
export interface SendStream {
  /**
   * Queues `bytes` behind earlier writes and resolves once the transport has taken them, which flow control
   * can delay. The bytes are neither changed nor detached, so many streams may share them.
   * Rejects with a {@linkcode StreamError} or a {@linkcode ClosedError}.
   */
  write(bytes: Uint8Array): Promise<void>;
  /** Sends FIN after the queued writes. */
  finish(): void;
  /**
   * Sends RESET_STREAM and fails the queued writes. Without {@linkcode Connection.resets} it is `finish`.
   * It also works after `finish`, for as long as the stream is `undelivered`.
   */
  reset(code: number): void;
  /** Whether the peer has yet to acknowledge the stream's FIN or reset. Absent where the transport does not tell. */
  undelivered?(): boolean;
  /** Changes the send order: a signed 32-bit integer, higher first. */
  setOrder(order: number): void;
  /**
   * Calls `listener` once if the peer sends STOP_SENDING before this half has ended, even while nothing is
   * being written. It may take half a second.
   */
  onStop(listener: (code: number) => void): void;
}

/** The receiving half of a stream. */
export interface ReceiveStream {
  /**
   * Resolves with the next bytes, which the caller then owns and which are never empty, or with `null` at FIN
   * and after `stop`. One read at a time. Rejects with a {@linkcode StreamError} or a {@linkcode ClosedError}.
   */
  read(): Promise<Uint8Array | null>;
  /**
   * Sends STOP_SENDING and ends a pending read. Without {@linkcode Connection.resets} the code is 0, and if a
   * read was pending the frame leaves only when more bytes arrive.
   */
  stop(code: number): void;
}

/** Both halves of a bidirectional stream. */
export interface BidiStream {
  readonly send: SendStream;
  readonly receive: ReceiveStream;
}

/** What QUIC knows of the way to the peer at one moment. */
export interface PathFigures {
  /** The smoothed round trip, in milliseconds. */
  readonly roundTrip: number;
  /** How many bytes may be in flight. */
  readonly congestionWindow: number;
  /** The bytes that streams have taken and that the peer has not acknowledged, in flight or not. */
  readonly unacknowledged: number;
  /** The packets sent so far. */
  readonly sentPackets: number;
  /** How many of those were lost. */
  readonly lostPackets: number;
}

/** The way to the peer. */
export interface NetworkPath {
  /** The figures of this moment. Once the connection has ended they are its last. */
  read(): PathFigures;
  /** Calls `listener` once, when at most `bytes` are unacknowledged. It replaces a listener that still waits. */
  onDrain(bytes: number, listener: () => void): void;
}

/** One raw QUIC connection, WebTransport session, WebSocket or end of an in-memory link. */
export interface Connection {
  /** For logs and reports only: the other members say what a connection can do. */
  readonly kind: "quic" | "webtransport" | "websocket" | "memory";
  /** The scheme of a URL that reaches a relay in the same way. Absent for `moqt`. */
  readonly scheme?: "https" | "ws" | "wss";
  /** The negotiated ALPN or WebTransport protocol, such as `moqt-22`. */
  readonly protocol: string;
  /** The peer's IP address. */
  readonly remoteHost: string;
  /** The path and query of the HTTP request that opened it. Absent where SETUP has to carry them. */
  readonly path?: string;
  /** What stood before `path` in that request, where the relay is mounted within an application. */
  readonly prefix?: string;
  /** The Origin header of that request, if it had one. */
  readonly origin?: string;
  /** That request's headers, with names in lower case. Only a server has them. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Whether this end can send RESET_STREAM. Deno's QUIC cannot. */
  readonly resets: boolean;
  /** Absent where the transport tells nothing of it, as Deno's QUIC does not. */
  readonly networkPath?: NetworkPath;
  /** The most bytes that a datagram may have at present. */
  readonly maxDatagramSize: number;
  /** Settles when the connection has ended, and never rejects. */
  readonly closed: Promise<CloseInfo>;

  /** Opens a stream, waiting for credit if need be. Rejects with a {@linkcode ClosedError}. */
  openUni(order: number): Promise<SendStream>;
  /** As `openUni`, for both directions. */
  openBidi(order: number): Promise<BidiStream>;
  /** The peer's next stream, or `null` once the connection has ended. One call at a time. */
  acceptUni(): Promise<ReceiveStream | null>;
  /** As `acceptUni`, for both directions. */
  acceptBidi(): Promise<BidiStream | null>;
  /** Sends a datagram. Returns false, and sends nothing, when it is too large or the connection has ended. */
  sendDatagram(bytes: Uint8Array): boolean;
  /** The next datagram, or `null` once the connection has ended. One call at a time. */
  readDatagram(): Promise<Uint8Array | null>;
  /**
   * Asks the peer's transport for proof that everything written so far has left, and resolves with true when
   * it is back: one round trip later at best. Resolves with false when the connection ends or the peer takes
   * too long. Absent on transports that have no such means. At an `order` above the lowest it overtakes data.
   */
  receipt?(order?: number): Promise<boolean>;
  /** Whether a `receipt` has to wait while the peer allows no more unidirectional streams. */
  readonly receiptNeedsStream?: boolean;
  /** Ends the connection at once, so that data still in flight may be lost. Later calls do nothing. */
  close(code: number, reason: string): void;
  /**
   * Makes the next `close` wait, for up to `PARTING_MS`, until a peer with a backlog can be told its code. The streams
   * still end at once, and a second `close` ends the wait. `request` is what the peer must answer on a bidirectional
   * stream, for a transport that has no other way to know. Absent where a close is never lost.
   */
  deferClose?(request: Uint8Array): void;
}

/** How long a deferred close waits at most. */
export const PARTING_MS = 30_000;

/** The send order of a receipt, below that of all data. */
export const LOWEST_ORDER = -(2 ** 31);

/** The send order of control streams. */
export const HIGHEST_ORDER = 2 ** 31 - 1;

/** The send order of both halves of request streams, which go ahead of all data. */
export const REQUEST_ORDER = HIGHEST_ORDER - 1;
