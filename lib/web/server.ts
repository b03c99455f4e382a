/**
 * One TCP port of HTTP or HTTPS. It is served by `node:http`, since `Deno.serve` can change its certificate only by
 * dropping every WebSocket, and gives no socket on which to bound a message.
 */

import type { Buffer } from "node:buffer";
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import { createServer as createSecureServer, type Server as SecureServer } from "node:https";
import type { AddressInfo, Socket } from "node:net";
import { getLogger } from "@logtape/logtape";
import { createRequestListener } from "@remix-run/node-fetch-server";
import { type Address, formatAddress, PORT_ATTEMPTS, withoutBrackets } from "../address.ts";
import { Alarm, systemClock } from "../clock.ts";
import { afterYield } from "../event_loop.ts";
import { DEFAULT_LIMITS, type Limits } from "../limits.ts";
import type { Meter } from "../meter.ts";
import { ignore } from "../transport/ignore.ts";
import { bindFailure, messageOf } from "../transport/log.ts";
import type { Certificate } from "../transport/mod.ts";
import { tuneTcpPort } from "../transport/websocket/tcp_options.ts";
import { EVENT_STREAM, hasBody, measured, withBoundedBody } from "./exchange.ts";
import { type Handler, refusal } from "./router.ts";
import { WaitingRoom } from "./waiting_room.ts";

const log = getLogger(["sluice", "web"]);

/** How many connections the kernel holds until they are accepted, so that a crowd can join at once. */
const BACKLOG = 4096;

/** How long a client may take to read a response: enough for the page's largest file at 100 kbit/s. */
const RESPONSE_MS = 120_000;

/** How long a stream of events has to send its last ones once the port closes. */
const LAST_EVENTS_MS = 2000;

/** How many requests of one connection may wait for their responses. `node:http` would answer thousands at once. */
const MAX_PIPELINED = 16;

/** A PEM chain and its key. */
type Tls = Pick<Certificate, "cert" | "key">;

/** Options of {@linkcode serveHttp}. */
export interface ServeOptions {
  /** With it the port serves HTTPS. */
  readonly tls?: Tls;
  readonly limits?: Limits;
  readonly meter?: Meter;
  /** Whether to join a port that another thread has shared. */
  readonly joins?: boolean;
  /** Takes over the socket of each request for a WebSocket. `head` is what was read beyond the request. */
  readonly upgrade?: (request: IncomingMessage, head: Buffer) => void;
}

/** A TCP port that is being served. */
export interface WebServer {
  readonly port: number;
  /** Shows another certificate to new clients of HTTPS. Open connections carry on. */
  setCertificate(tls: Tls): void;
  /** Stops at once, but for the connections that `upgrade` has taken over. A stream of events gets a moment to end. */
  close(): Promise<void>;
}

/** Starts serving. Rejects with an Error of one line if the address cannot be bound. */
export async function serveHttp(
  address: Address,
  handler: Handler,
  options: ServeOptions = {},
): Promise<WebServer> {
  const server = new HttpPort(handler, options);
  try {
    await server.open(address);
  } catch (error) {
    throw new Error(`cannot listen on TCP ${formatAddress(address)}: ${bindFailure(error)}`, {
      cause: error,
    });
  }
  return server;
}

class HttpPort implements WebServer {
  port = 0;
  readonly #handler: Handler;
  readonly #options: ServeOptions;
  readonly #room: WaitingRoom;
  readonly #servers: (Server | SecureServer)[] = [];
  /** The TCP sockets by their ends, which is all that ties one to the TLS socket of its requests. */
  readonly #sockets = new Map<string, Socket>();
  /** How many responses each TCP socket has yet to take. */
  readonly #owed = new WeakMap<Socket, number>();
  /** The deadlines of the sockets that carry a stream of events. */
  readonly #streams = new WeakMap<Socket, Alarm>();

  constructor(handler: Handler, options: ServeOptions) {
    this.#handler = handler;
    this.#options = options;
    this.#room = new WaitingRoom(options.limits ?? DEFAULT_LIMITS, options.meter);
  }

  async open({ hostname, port }: Address): Promise<void> {
    if (hostname.toLowerCase() === "localhost") await this.#bindLoopbacks(port);
    else await this.#bind(withoutBrackets(hostname), port);
    if (this.#options.upgrade) tuneTcpPort(this.port);
  }

  setCertificate({ cert, key }: Tls): void {
    for (const server of this.#servers) {
      if ("setSecureContext" in server) server.setSecureContext({ cert, key });
    }
  }

  async close(): Promise<void> {
    const closing = this.#servers.splice(0).map((server) => new Promise((resolve) => server.close(resolve)));
    for (const socket of this.#sockets.values()) {
      const deadline = this.#streams.get(socket);
      if (deadline) deadline.set(systemClock.now() + LAST_EVENTS_MS);
      else socket.destroy();
    }
    await Promise.all(closing);
  }

  async #bindLoopbacks(port: number): Promise<void> {
    for (let attempt = 1;; attempt++) {
      await this.#bind("127.0.0.1", port);
      try {
        return await this.#bind("::1", this.port);
      } catch (error) {
        if (Object(error).code !== "EADDRINUSE") {
          return log.debug("Serving HTTP on IPv4 alone: {cause}", { cause: messageOf(error) });
        }
        await this.close();
        if (port !== 0 || attempt === PORT_ATTEMPTS) throw error;
      }
    }
  }

  async #bind(host: string, port: number): Promise<void> {
    const { tls, upgrade, joins } = this.#options;
    // A request for another protocol, such as h2c, is served as if it had not asked.
    const shouldUpgradeCallback = ({ headers }: IncomingMessage) =>
      upgrade !== undefined && headers.upgrade?.toLowerCase() === "websocket";
    const settings = { shouldUpgradeCallback, noDelay: true };
    const server = tls
      ? createSecureServer({ ...settings, cert: tls.cert, key: tls.key })
      : createServer(settings);
    const answer = withBoundedBody((incoming, outgoing) => {
      const frame = (response: Response) =>
        response.headers.get("content-type") === EVENT_STREAM
          ? this.#stream(response, outgoing)
          : measured(response);
      createRequestListener((request) => this.#answer(request).then(frame), {
        // What gets here is a request that makes no URL.
        onError: () => measured(refusal(400, "bad request")),
      })(incoming, outgoing);
    });
    server.on("connection", (socket: Socket) => this.#accept(socket));
    server.on("secureConnection", (socket: Socket) => this.#forbidPausing(socket));
    server.on("request", (request, response) => {
      if (this.#admit(request, response)) answer(request, response);
      else request.socket.destroy();
    });
    server.on("upgrade", (request: IncomingMessage, _socket, head: Buffer) => {
      const ends = endsOf(request.socket);
      const socket = this.#sockets.get(ends) ?? request.socket;
      request.socket.on("error", ignore);
      // The responses to earlier requests would be written into the WebSocket.
      if (this.#owed.get(socket)) return void request.socket.destroy();
      this.#room.leave(socket);
      this.#sockets.delete(ends);
      upgrade?.(request, head);
    });
    await once(server.listen({ host, port, backlog: BACKLOG, reusePort: joins }), "listening");
    server.on(
      "error",
      (error) => log.warn("Could not accept a connection: {cause}", { cause: messageOf(error) }),
    );
    this.#servers.push(server);
    this.port = (server.address() as AddressInfo).port;
  }

  #accept(socket: Socket): void {
    const ends = endsOf(socket);
    this.#sockets.set(ends, socket);
    socket.once("close", () => {
      if (this.#sockets.get(ends) === socket) this.#sockets.delete(ends);
      this.#room.leave(socket);
    });
    this.#room.enter(socket);
  }

  /** Counts a request and sets its connection's deadline. Returns false if it is not to be answered. */
  #admit(request: IncomingMessage, response: ServerResponse): boolean {
    const socket = this.#sockets.get(endsOf(request.socket));
    if (!socket || request.socket.destroyed) return false;
    const owed = this.#owed.get(socket) ?? 0;
    if (owed === MAX_PIPELINED) return false;
    this.#owed.set(socket, owed + 1);
    // A body must come by the deadline that its headers had.
    if (!hasBody(request)) this.#room.enter(socket, RESPONSE_MS);
    response.once("close", () => {
      const left = this.#owed.get(socket)! - 1;
      this.#owed.set(socket, left);
      if (left === 0 && request.complete) this.#room.enter(socket);
    });
    return true;
  }

  /**
   * A stream of events is its connection's last response. It leaves the waiting room, from which a crowd of viewers
   * would push it, and has a new deadline whenever its reader has taken a part.
   */
  #stream({ body, status, headers }: Response, outgoing: ServerResponse): Response {
    const socket = this.#sockets.get(endsOf(outgoing.req.socket));
    if (!socket || socket.destroyed) return new Response(null, { status, headers });
    const deadline = new Alarm(systemClock, () => socket.destroy());
    const renew = () => {
      if (socket.destroyed || this.#servers.length === 0) return;
      deadline.clear();
      deadline.set(systemClock.now() + RESPONSE_MS);
    };
    renew();
    this.#room.leave(socket);
    this.#streams.set(socket, deadline);
    socket.once("close", () => deadline.clear());
    outgoing.setHeader("connection", "close");
    const reader = body!.getReader();
    const parts = new ReadableStream({
      async pull(controller) {
        renew();
        const { value } = await reader.read();
        if (value) controller.enqueue(value);
        else controller.close();
      },
      cancel: () => reader.cancel(),
    }, { highWaterMark: 0 });
    return new Response(parts, { status, statusText: "OK", headers });
  }

  /**
   * `node:http` pauses a socket that sends requests and reads no responses. Deno goes on reading a TLS socket that is
   * paused, into a buffer without bound, so one that stays paused is closed.
   */
  #forbidPausing(socket: Socket): void {
    const ends = endsOf(socket);
    socket.on("pause", () =>
      afterYield(() => {
        if (socket.isPaused() && this.#sockets.has(ends)) socket.destroy();
      }));
  }

  async #answer(request: Request): Promise<Response> {
    try {
      return await this.#handler(request);
    } catch (error) {
      if (!request.signal.aborted) log.error("An HTTP request failed: {error}", { error });
      return refusal(500, "internal error");
    }
  }
}

function endsOf({ localAddress, remoteAddress, remotePort }: Socket): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`;
}
