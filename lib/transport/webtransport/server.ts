/** The server's side of the WebTransport handshake. */

import { serializeItem } from "structured-headers";
import { type Clock, systemClock, within } from "../../clock.ts";
import { DEFAULT_LIMITS, type Limits, WASTE_BURST_SECONDS } from "../../limits.ts";
import type { Meter } from "../../meter.ts";
import { Rate } from "../../rate.ts";
import { type Connection, HIGHEST_ORDER } from "../connection.ts";
import { log } from "../log.ts";
import { ignore } from "../ignore.ts";
import type { QuicLayer } from "../quic_layer.ts";
import { ErrorCode } from "./codes.ts";
import { discard, type Exchange, headers, Http3 } from "./http3.ts";
import { offerOf } from "./negotiation.ts";
import { WebTransportSession } from "./session.ts";

const HANDSHAKE_MS = 10_000;

/** The draft renamed the upgrade token, and browsers send the older one. */
const UPGRADE_TOKENS = ["webtransport", "webtransport-h3"];

const OFFER_REFUSAL =
  "Refused WebTransport from {peer}: it offers {offered} and this server speaks {supported}";
const IMPLIED_REFUSAL = "Refused WebTransport from {peer}: it offers no protocol, so its URL stands for " +
  "{offered}, and this server speaks {supported}. Name the client's draft in the URL, as ?draft=NUMBER";

/** Which sessions to accept. */
export interface AcceptOptions {
  readonly protocols: readonly string[];
  /** The origins whose pages may connect. Absent when any may. */
  readonly origins?: readonly string[];
  readonly limits?: Limits;
  readonly meter?: Meter;
  readonly clock?: Clock;
}

/**
 * Answers the requests on an HTTP/3 connection until one opens a session in one of `protocols`, of which the
 * first is preferred. Resolves with `null` if the connection ends first, and ends it if that takes too long.
 */
export async function acceptWebTransport(
  quic: QuicLayer,
  { protocols, origins, meter, limits = DEFAULT_LIMITS, clock = systemClock }: AcceptOptions,
): Promise<Connection | null> {
  const opened = Promise.withResolvers<Connection | null>();
  let taken = false;

  const http: Http3 = new Http3(quic, {
    headerSize: limits.headerSize,
    pendingBytes: limits.pendingBytes,
    waste: new Rate(clock, { perSecond: limits.wasteRate, burstSeconds: WASTE_BURST_SECONDS }),
    request: answer,
    exceeded: (limit) => meter?.refuse(limit),
  });

  /** Leaves the connection open: closing it would lose the response. */
  function refuse({ stream }: Exchange, status: number): void {
    stream.send.write(headers({ ":status": String(status) })).catch(ignore);
    discard(stream);
    http.waste();
  }

  function answer(request: Exchange): void {
    const { fields } = request;
    if (fields.get(":method") !== "CONNECT" || !UPGRADE_TOKENS.includes(fields.get(":protocol") ?? "")) {
      return refuse(request, 404);
    }
    if (taken) return refuse(request, 429);
    const path = fields.get(":path");
    if (!path?.startsWith("/") || fields.get(":scheme") !== "https") return refuse(request, 400);

    // Only browsers send an origin, and only they can be kept from lying about it.
    const origin = fields.get("origin");
    if (origin !== undefined && origins && !origins.includes(origin)) {
      meter?.refuse("origin");
      log.warn("Refused WebTransport from {peer}: the origin {origin} is not allowed", {
        peer: http.quic.remoteHost,
        origin,
      });
      return refuse(request, 403);
    }
    const offer = offerOf(fields.get("wt-available-protocols"), path);
    const protocol = protocols.find((candidate) => offer.protocols.includes(candidate));
    if (protocol === undefined) {
      log.warn(offer.implied ? IMPLIED_REFUSAL : OFFER_REFUSAL, {
        peer: http.quic.remoteHost,
        offered: offer.protocols,
        supported: protocols,
      });
      meter?.refuse("draft");
      return refuse(request, 406);
    }
    taken = true;
    // The close capsule must not wait behind data.
    request.stream.send.setOrder(HIGHEST_ORDER);
    // A response may name only a protocol that the request listed.
    const choice: Record<string, string> = offer.implied ? {} : { "wt-protocol": serializeItem(protocol) };
    request.stream.send.write(headers({ ":status": "200", ...choice })).catch(ignore);
    opened.resolve(
      new WebTransportSession(http, request, { protocol, path, origin, headers: headersOf(fields) }),
    );
  }

  http.quic.closed.then(() => opened.resolve(null));

  const session = await within(clock, HANDSHAKE_MS, opened.promise);
  if (session === undefined) {
    http.quic.close(ErrorCode.requestIncomplete, "no WebTransport session was opened");
  }
  return session ?? null;
}

/** A request's fields as HTTP/1.1 has them: without pseudo-headers, and with the authority as `host`. */
function headersOf(fields: ReadonlyMap<string, string>): Record<string, string> {
  const named = [...fields].map(([name, value]) => [name === ":authority" ? "host" : name, value] as const);
  return Object.fromEntries(named.filter(([name]) => !name.startsWith(":")));
}
