/** Connecting to a `ws://` or a `wss://` URL from Deno or Node. */

import { once } from "node:events";
import { connect as connectTcp, isIP, type Socket as TcpSocket } from "node:net";
import { connect as connectTls } from "node:tls";
// @ts-types="@types/ws"
import { WebSocket } from "ws";
import { sleep, systemClock, untilAborted } from "../../clock.ts";
import { limitsOf } from "../../limits.ts";
import type { Connection } from "../connection.ts";
import { ignore } from "../ignore.ts";
import { DIAL_MS } from "../fallback.ts";
import { addressesOf, type Plan, STAGGER_MS } from "../plan.ts";
import { distrust, secureContextWith } from "../trust.ts";
import { WebSocketConnection } from "./connection.ts";
import { NodeSocket, WS_OPTIONS } from "./node_socket.ts";
import { subprotocolsOf } from "./protocols.ts";

/** Rejects with an Error that says why in a few words. */
export async function dialWebSocket(url: URL, plan: Plan): Promise<Connection> {
  const giveUp = new AbortController();
  const abort = () => giveUp.abort(plan.signal?.reason);
  plan.signal?.addEventListener("abort", abort);
  const timer = systemClock.after(DIAL_MS, () => giveUp.abort(new Error(`no answer in ${DIAL_MS / 1000} s`)));
  const { signal } = giveUp;
  let socket: TcpSocket | undefined;
  try {
    socket = await reach(plan, signal);
    if (url.protocol === "wss:") socket = await secure(socket, plan, signal);
    return await upgrade(socket, url, { ...plan, signal });
  } catch (error) {
    socket?.destroy();
    throw signal.aborted ? signal.reason : error;
  } finally {
    timer.cancel();
    plan.signal?.removeEventListener("abort", abort);
  }
}

/** A race among the host's addresses. */
async function reach({ host, port }: Plan, outer: AbortSignal): Promise<TcpSocket> {
  const over = new AbortController();
  const signal = AbortSignal.any([outer, over.signal]);
  const sockets: TcpSocket[] = [];
  let winner: TcpSocket | undefined;
  const attempts = (await untilAborted(addressesOf(host), signal)).map(async (address, index) => {
    if (index > 0) await sleep(systemClock, index * STAGGER_MS, signal);
    signal.throwIfAborted();
    const socket = connectTcp({ host: address, port, noDelay: true }).on("error", ignore);
    sockets.push(socket);
    await once(socket, "connect", { signal });
    return socket;
  });
  try {
    return winner = await Promise.any(attempts);
  } catch (error) {
    const [first] = (error as AggregateError).errors;
    throw first.code === "ECONNREFUSED" ? new Error("nothing is listening on that TCP port") : first;
  } finally {
    over.abort();
    for (const socket of sockets) if (socket !== winner) socket.destroy();
  }
}

/** The certificate is judged before the request is sent, since its URL may hold a token. */
async function secure(tcp: TcpSocket, { host, trust }: Plan, signal: AbortSignal): Promise<TcpSocket> {
  const socket = connectTls({
    socket: tcp,
    host,
    servername: isIP(host) ? undefined : host,
    secureContext: secureContextWith(trust.ca),
    ALPNProtocols: ["http/1.1"],
    rejectUnauthorized: false,
  }).on("error", ignore);
  try {
    await once(socket, "secureConnect", { signal }).catch((cause) => {
      throw new Error("the TLS handshake failed: if that port serves plain HTTP, use ws://", { cause });
    });
    const shown = socket.getPeerCertificate().fingerprint256.replaceAll(":", "").toLowerCase();
    if (shown === trust.pin || (socket.authorized && !trust.pinOnly)) return socket;
    throw new Error(distrust(String(socket.authorizationError), trust));
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

function upgrade(socket: TcpSocket, url: URL, plan: Plan & { signal: AbortSignal }): Promise<Connection> {
  const { protocols, signal } = plan;
  const path = url.pathname + url.search;
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason));
    const ws = new WebSocket(url.origin + path, subprotocolsOf(protocols), {
      ...WS_OPTIONS,
      createConnection: () => socket,
    });
    ws.on("error", reject);
    ws.on("unexpected-response", (_request, { statusCode }) => {
      const cause = statusCode === 406
        ? `no protocol in common: the server speaks none of ${protocols.join(", ")}`
        : `the server refused WebSocket with HTTP status ${statusCode}`;
      reject(new Error(cause));
    });
    ws.on("open", () =>
      resolve(
        new WebSocketConnection(new NodeSocket(ws, socket), {
          isServer: false,
          subprotocol: ws.protocol,
          scheme: url.protocol === "wss:" ? "wss" : "ws",
          remoteHost: socket.remoteAddress ?? plan.host,
          path,
          limits: limitsOf({ streams: plan.maxStreams }),
        }),
      ));
  });
}
