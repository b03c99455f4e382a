/** The server's side of the WebSocket handshake, for a request to `Deno.serve`. */

import { WebSocketConnection } from "./connection.ts";
import { negotiate } from "./handshake.ts";
import type { AcceptOptions, Upgrade } from "./server.ts";
import { StandardSocket } from "./web_socket.ts";

/** A request to open a WebSocket. */
export interface RequestUpgrade extends Pick<Upgrade, "peer" | "secure"> {
  readonly request: Request;
  /** The session's path and query. */
  readonly path: string;
  /** What stands before `path` in the request. */
  readonly prefix: string;
}

/** Whether the request is for a WebSocket that carries QMux, rather than for one of the application's own. */
export function offersMoqt({ headers }: Request): boolean {
  return headers.get("upgrade")?.toLowerCase() === "websocket" &&
    /(^|,)\s*qmux-/.test(headers.get("sec-websocket-protocol") ?? "");
}

/** Answers the request. If that is with a WebSocket, the connection is handed over once it has opened. */
export function upgradeRequest(
  { request, path, prefix, peer, secure }: RequestUpgrade,
  options: AcceptOptions,
): Response {
  // The headers cannot be read after the upgrade.
  const headers = Object.fromEntries(request.headers);
  const { origin, "sec-websocket-protocol": subprotocols } = headers;
  const subprotocol = negotiate({ peer, origin, subprotocols }, options);
  if (typeof subprotocol !== "string") {
    return new Response(`${subprotocol.reason}\n`, { status: subprotocol.status });
  }
  let upgrade;
  try {
    upgrade = Deno.upgradeWebSocket(request);
  } catch (error) {
    // Deno throws this for a handshake that lacks a header.
    if (error instanceof TypeError) return new Response("bad request\n", { status: 400 });
    throw error;
  }
  const { socket, response } = upgrade;
  // Deno's own `protocol` option misreads a list that has no space after its commas.
  response.headers.set("sec-websocket-protocol", subprotocol);
  const { limits, meter } = options;
  const settled = {
    subprotocol,
    path,
    prefix,
    origin,
    headers,
    remoteHost: peer,
    scheme: secure ? "wss" : "ws",
  } as const;
  socket.onopen = () =>
    options.onConnection(
      new WebSocketConnection(new StandardSocket(socket), { ...settled, isServer: true, limits, meter }),
    );
  return response;
}
