/// <reference lib="dom" />
/** How a script that a relay has served reaches that relay. */

import type { Connection } from "../../transport/connection.ts";
import { hasUsableWebTransport, overWebSocket, overWebTransport } from "../../transport/browser/dial.ts";
import { withFallback } from "../../transport/fallback.ts";
import { ignore } from "../../transport/ignore.ts";
import { protocolsOf } from "../../wire/mod.ts";

/** How long the relay's HTTP port has to answer. */
const ASK_MS = 5000;

/** Which session to open. */
export interface Destination {
  /** Where the relay's routes are, with a closing slash. */
  readonly base: URL;
  /** The session's path and query. */
  readonly path: string;
  readonly query: string;
  readonly transport?: string;
  readonly draft?: number;
}

/** Neither transport can be used, whatever the network does. */
export class NoTransport extends Error {}

/** Where the running script was loaded from. A module has no `currentScript`, but every stack names its file. */
export function scriptBase(): URL {
  const script = document.currentScript as HTMLScriptElement | null;
  const file = script?.src || /https?:\/\/[^\s/]+\/\S*?\.js(?=[:?#])/.exec(new Error().stack ?? "")?.[0];
  return new URL(".", file ?? location.href);
}

/** WebTransport to the relay's UDP port, or else WebSocket to where its routes are. */
export async function dialRelay(destination: Destination, signal: AbortSignal): Promise<Connection> {
  const { base, path, query, transport, draft } = destination;
  const ask = async (route: string) => {
    const response = await fetch(new URL(route, base), {
      signal: AbortSignal.any([signal, AbortSignal.timeout(ASK_MS)]),
    });
    if (!response.ok) throw new Error(`${route} gave ${response.status}`);
    return await response.text();
  };
  const [about, fingerprint] = await Promise.all([
    ask("relay.json"),
    ask("certificate.sha256").catch(ignore),
  ]);
  const { port, selfSigned, websocket } = JSON.parse(about);
  const protocols = protocolsOf(draft ? [draft] : undefined);
  const at = (url: URL, prefix = "") =>
    Object.assign(url, { pathname: prefix + path.replace(/^\/?/, "/"), search: query });
  const socketUrl = at(new URL(base.href.replace(/^http/, "ws")), base.pathname.slice(0, -1));
  const fallback = (signal: AbortSignal) => overWebSocket(socketUrl, { protocols, signal });
  const start = (signal: AbortSignal) => ({
    reached: false,
    result: overWebTransport(at(new URL(`https://${base.hostname}:${port}`)), {
      protocols,
      signal,
      fingerprint: selfSigned && fingerprint || undefined,
    }),
  });
  const tcp = websocket && transport !== "webtransport";
  const udp = port > 0 && transport !== "websocket" &&
    (tcp ? hasUsableWebTransport() : "WebTransport" in globalThis);
  if (udp && tcp) return await withFallback(start, { fallback, signal });
  if (udp || tcp) return await (udp ? start(signal).result : fallback(signal));
  throw new NoTransport("this browser and the relay have no transport in common");
}
