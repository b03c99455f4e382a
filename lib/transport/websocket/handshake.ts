/** Whether a request to open a WebSocket is granted. */

import type { Meter } from "../../meter.ts";
import { log } from "../log.ts";
import { bareSubprotocol, subprotocolsOf } from "./protocols.ts";

/** Which WebSockets to accept. */
export interface Terms {
  /** The first is preferred. */
  readonly protocols: readonly string[];
  /** The origins whose pages may connect. Absent when any may. */
  readonly origins?: readonly string[];
  readonly meter?: Meter;
}

/** What matters of a request. */
export interface Offer {
  readonly peer: string;
  readonly origin?: string;
  /** The Sec-WebSocket-Protocol header. */
  readonly subprotocols?: string;
}

/** The HTTP status and the line of text that turn a request down. */
export interface Refusal {
  readonly status: number;
  readonly reason: string;
}

/** The subprotocol to answer with, or else the refusal, which has then been logged and counted. */
export function negotiate({ peer, origin, subprotocols = "" }: Offer, terms: Terms): string | Refusal {
  // Only browsers send an origin, and only they can be kept from lying about it.
  if (origin !== undefined && terms.origins && !terms.origins.includes(origin)) {
    terms.meter?.refuse("origin");
    log.warn("Refused WebSocket from {peer}: the origin {origin} is not allowed", { peer, origin });
    return { status: 403, reason: "that origin is not allowed" };
  }
  const offered = subprotocols.split(",").map((each) => each.trim());
  const supported = subprotocolsOf(terms.protocols);
  const chosen = supported.find((candidate) => offered.includes(candidate)) ??
    bareSubprotocol(offered, terms.protocols);
  if (chosen !== undefined) return chosen;
  terms.meter?.refuse("draft");
  log.warn("Refused WebSocket from {peer}: it offers {offered} and this server speaks {supported}", {
    peer,
    offered,
    supported,
  });
  return { status: 406, reason: `offer one of these subprotocols: ${supported.join(", ")}` };
}
