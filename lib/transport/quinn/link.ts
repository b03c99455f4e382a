import type { StreamCodes } from "../quic_layer.ts";
import type { Library } from "./library.ts";
import type { Reactor } from "./reactor.ts";
import type { Resets } from "./resets.ts";

/** The half of a stream that is written, as its connection sees it. */
export interface SendHalf {
  /** The engine has taken the rest of the write that it held. */
  written(): void;
  /** The peer has sent STOP_SENDING. */
  stopped(code: number): void;
  /** Fails all further writes. Those that wait fail too, unless the connection `lingers`. */
  abandon(lingers: boolean): void;
}

/** The half of a stream that is read, as its connection sees it. */
export interface ReceiveHalf {
  /** Bytes, FIN or a reset have come. */
  readable(): void;
  abandon(): void;
}

/** What a connection's streams share. */
export interface Link {
  readonly id: number;
  readonly library: Library;
  readonly reactor: Reactor;
  /** The halves that have not ended, by stream ID. */
  readonly sends: Map<number, SendHalf>;
  readonly receives: Map<number, ReceiveHalf>;
  readonly resets: Resets;
  codes: StreamCodes;
  /** Whether the connection is about to close, so that streams are neither reset nor stopped. */
  lingers: boolean;
}
