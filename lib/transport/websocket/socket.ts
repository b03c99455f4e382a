/** What a connection needs from a WebSocket, whichever runtime supplies it. */

/** The longest message that either end may send: QMux's default `max_record_size`. */
export const MAX_MESSAGE = 16_382;

/** The close codes of RFC 6455 that this transport sends. */
export const SocketCode = { normal: 1000, policyViolation: 1008 } as const;

/** Told what happens on a {@linkcode Socket}. */
export interface SocketListener {
  /** A binary message has come. */
  message(bytes: Uint8Array): void;
  /** A pong has come, with the payload of the ping that it answers. */
  pong(payload: Uint8Array): void;
  /** Something has come that serves no stream, such as a ping. */
  wasted(): void;
  /** The socket is no longer full. */
  drained(): void;
  /** The socket has closed. Called once. */
  closed(reason: string): void;
}

/** An open WebSocket. */
export interface Socket {
  /** The bytes that have been sent and that the operating system has not taken yet. */
  readonly unsent: number;
  /** Whether more bytes would only wait. The listener is told when that changes. */
  readonly full: boolean;
  /** Must be called in the turn in which the socket opened, or messages are lost. */
  listen(listener: SocketListener): void;
  send(bytes: Uint8Array): void;
  /** Sends a ping behind all that has been sent. Absent where the runtime has no way to, as in a browser. */
  ping?(payload: Uint8Array): void;
  /** Stops reading from the network, or goes on. Absent where the runtime has no way to. */
  setPaused?(paused: boolean): void;
  /** Closes after what has been sent. A peer that does not answer is not waited for long. */
  close(code: number, reason: string): void;
}
