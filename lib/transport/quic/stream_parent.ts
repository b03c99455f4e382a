/** What the halves of a QUIC stream share with their connection. */

import { type ClosedError, CONNECTION_ENDED } from "../connection.ts";
import { messageOf } from "../log.ts";

/** Either half of a stream. */
export interface Half {
  /** Fails all later use and tells the peer nothing, since a FIN would pass for a proper end. */
  abandon(error: ClosedError): void;
  /** Reads and drops whatever still comes. Absent on a sending half. */
  drain?(): void;
}

/** The connection as its streams see it. */
export interface StreamParent {
  /** The halves that have not ended. They are held because Deno ends one that is garbage collected. */
  readonly halves: Set<Half>;
  /** The error that stands for the code of a RESET_STREAM or STOP_SENDING. */
  errorFor(code: number): Error;
}

/** The code of the RESET_STREAM or STOP_SENDING behind Deno's error, which has it only in its message. */
export function peerCode(error: unknown): number | undefined {
  const match = /^(?:stream reset|sending stopped) by peer: error (\d+)$/.exec(messageOf(error));
  return match ? Number(match[1]) : undefined;
}

/** Turns the error of a failed read or write into one of those that a Connection promises. */
export function translate(owner: StreamParent, error: unknown): Error {
  const code = peerCode(error);
  return code === undefined ? CONNECTION_ENDED : owner.errorFor(code);
}
