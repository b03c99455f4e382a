/** The server's side of the WebSocket handshake, for the upgrade requests of a `node:http` server. */

import type { Buffer } from "node:buffer";
import { type IncomingMessage, STATUS_CODES } from "node:http";
// @ts-types="@types/ws"
import { WebSocketServer } from "ws";
import type { Limits } from "../../limits.ts";
import type { Connection } from "../connection.ts";
import { WebSocketConnection } from "./connection.ts";
import { negotiate, type Refusal, type Terms } from "./handshake.ts";
import { NodeSocket, WS_OPTIONS } from "./node_socket.ts";

/** A request to open a WebSocket. */
export interface Upgrade {
  readonly request: IncomingMessage;
  /** What was read beyond the request. */
  readonly head: Buffer;
  /** The client's IP address. Behind a proxy it is not that of the socket. */
  readonly peer: string;
  /** Whether the client used TLS, if only as far as a proxy. */
  readonly secure: boolean;
}

/** Options of {@linkcode acceptWebSocket}. */
export interface AcceptOptions extends Terms {
  readonly limits?: Limits;
  /** Takes the connection once its handshake is done. */
  onConnection(connection: Connection): void;
}

/** Answers the request, with a connection or a refusal. */
export function acceptWebSocket({ request, head, peer, secure }: Upgrade, options: AcceptOptions): void {
  const { socket, url: path = "", headers: { origin, "sec-websocket-protocol": subprotocols } } = request;
  if (!path.startsWith("/")) return refuseUpgrade(request, { status: 400, reason: "bad request" });
  const subprotocol = negotiate({ peer, origin, subprotocols }, options);
  if (typeof subprotocol !== "string") return refuseUpgrade(request, subprotocol);
  const { limits, meter } = options;
  const headers = Object.fromEntries(
    Object.entries(request.headers).map(([name, text]) => [name, String(text)]),
  );
  const settled = {
    subprotocol,
    path,
    origin,
    headers,
    remoteHost: peer,
    scheme: secure ? "wss" : "ws",
  } as const;
  new WebSocketServer({
    ...WS_OPTIONS,
    noServer: true,
    clientTracking: false,
    handleProtocols: () => subprotocol,
  })
    .handleUpgrade(request, socket, head, (ws) => {
      options.onConnection(
        new WebSocketConnection(new NodeSocket(ws, socket), { ...settled, isServer: true, limits, meter }),
      );
    });
}

/** Answers with a line of text, and closes the socket. */
export function refuseUpgrade({ socket }: IncomingMessage, { status, reason }: Refusal): void {
  const lines = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Connection: close",
    "Content-Type: text/plain",
    `Content-Length: ${reason.length + 1}`,
    "",
    `${reason}\n`,
  ];
  socket.end(lines.join("\r\n"), () => socket.destroy());
}
