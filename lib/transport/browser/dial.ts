/** Connecting to a relay's URL with nothing but the web platform. */

import { systemClock, within } from "../../clock.ts";
import { checkRelayUrl } from "../../relay_url.ts";
import type { Connection } from "../connection.ts";
import { DIAL_MS, withFallback } from "../fallback.ts";
import { ignore } from "../ignore.ts";
import type { DialOptions } from "../plan.ts";
import { pinOf } from "../pin.ts";
import { subprotocolsOf } from "../websocket/protocols.ts";
import { BrowserConnection } from "./connection.ts";

/** The hosts of this machine, as `URL` writes them. */
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** How long a local relay has to name its certificate. */
const LOOKUP_MS = 1000;

/** What a browser that cannot negotiate a protocol asks for in its URL, if the caller allows it. */
const ASSUMED = "moqt-22";

/** What a local relay's TCP port has told. */
interface LocalRelay {
  readonly fingerprint?: string;
  /** Whether the port serves HTTP without TLS. */
  readonly plain?: boolean;
}

/**
 * Connects to an `https://` URL by WebTransport, or by WebSocket where that is absent, blocked or known to stall, and
 * to `ws://` and `wss://` by WebSocket. Rejects with an Error of one line, or with the signal's reason.
 */
export async function dialFromBrowser(url: URL, options: DialOptions): Promise<Connection> {
  checkRelayUrl(url);
  try {
    options.signal?.throwIfAborted();
    if (url.protocol === "moqt:") throw new Error("a browser has no raw QUIC: use https://");
    if (options.ca !== undefined) throw new Error("a browser takes no `ca`: give `fingerprint`");
    return await (url.protocol === "https:" ? overEither(url, options) : overWebSocket(url, options));
  } catch (error) {
    options.signal?.throwIfAborted();
    // The browser's own messages may quote the URL, and so its token.
    const cause = (error as Error).message.replace(/(https?|wss?):\/\/[^\s'"]+\?[^\s'"]*/g, url.origin);
    throw new Error(`cannot connect to ${url.host}: ${cause}`);
  }
}

async function overEither(url: URL, options: DialOptions): Promise<Connection> {
  const pinned = options.fingerprint === undefined ? undefined : pinOf(options.fingerprint);
  if (options.fingerprint !== undefined && !pinned) {
    throw new Error("the fingerprint is not a SHA-256 of 64 hexadecimal digits");
  }
  const local = LOOPBACK.test(url.hostname) ? await askLocalRelay(url) : {};
  const socketUrl = new URL(url.href.replace(/^https/, local.plain ? "ws" : "wss"));
  const fallback = (signal?: AbortSignal) => overWebSocket(socketUrl, { ...options, signal });
  if (!hasUsableWebTransport()) return await fallback(options.signal);
  const fingerprint = pinned ?? local.fingerprint;
  // A browser does not say whether a server refused or was not reached, so any failure leads to the fallback.
  const start = (signal: AbortSignal) => ({
    reached: false,
    result: overWebTransport(url, { ...options, fingerprint, signal }),
  });
  return await withFallback(start, { fallback, signal: options.signal });
}

/** WebKit's stalls after some 16 MiB or 7,600 streams (its bug 319818). Every browser on iOS is WebKit. */
export function hasUsableWebTransport(): boolean {
  const agent = globalThis.navigator?.userAgent ?? "";
  return "WebTransport" in globalThis && !(agent.includes("AppleWebKit") && !/Chrom(e|ium)\//.test(agent));
}

async function askLocalRelay({ host }: URL): Promise<LocalRelay> {
  const signal = AbortSignal.timeout(LOOKUP_MS);
  for (const scheme of ["http", "https"]) {
    const response = await fetch(`${scheme}://${host}/certificate.sha256`, { signal }).catch(ignore);
    if (!response?.ok) continue;
    return { fingerprint: pinOf(await response.text().catch(() => "")), plain: scheme === "http" };
  }
  return {};
}

/** Connects by WebTransport alone. `fingerprint` must be in lower-case hex. */
export async function overWebTransport(given: URL, options: DialOptions): Promise<Connection> {
  const { protocols, fingerprint, signal } = options;
  signal?.throwIfAborted();
  const url = new URL(given);
  url.hash = "";
  const assumed = "protocol" in WebTransport.prototype
    ? undefined
    : protocols.find((p) => p === ASSUMED) ?? protocols[0];
  if (assumed) url.searchParams.set("draft", assumed.replace("moqt-", ""));
  const value = fingerprint && Uint8Array.from(fingerprint.match(/../g)!, (hex) => parseInt(hex, 16));
  const settings = {
    protocols,
    serverCertificateHashes: value ? [{ algorithm: "sha-256", value }] : undefined,
  };
  const transport: WebTransport & { protocol?: string } = new WebTransport(url, settings);
  transport.closed.catch(ignore);
  await opening(transport.ready, { signal, giveUp: () => transport.close() });
  const protocol = assumed ?? transport.protocol ?? "";
  if (protocols.includes(protocol)) return new BrowserConnection(transport, { url, protocol });
  transport.close();
  throw new Error(`no protocol in common: the server speaks none of ${protocols.join(", ")}`);
}

/** Connects by WebSocket alone. */
export async function overWebSocket(url: URL, { protocols, signal }: DialOptions): Promise<Connection> {
  // A bundler can leave these out of what a page loads first.
  const [{ WebSocketConnection }, { StandardSocket }] = await Promise.all([
    import("../websocket/connection.ts"),
    import("../websocket/web_socket.ts"),
  ]);
  signal?.throwIfAborted();
  const path = url.pathname + url.search;
  const ws = new WebSocket(url.origin + path, subprotocolsOf(protocols));
  const scheme = url.protocol === "wss:" ? "wss" : "ws";
  const opened = new Promise<Connection>((resolve, reject) => {
    ws.onerror = () =>
      reject(new Error("the WebSocket did not open: the relay is out of reach, or refused it"));
    ws.onopen = () => {
      const settled = {
        isServer: false,
        subprotocol: ws.protocol,
        scheme,
        remoteHost: url.hostname,
        path,
      } as const;
      resolve(new WebSocketConnection(new StandardSocket(ws), settled));
    };
  });
  return await opening(opened, { signal, giveUp: () => ws.close() });
}

/** Waits for a handshake, and gives it up at the deadline or the signal. */
async function opening<T>(
  ready: Promise<T>,
  { signal, giveUp }: { signal?: AbortSignal; giveUp(): void },
): Promise<T> {
  signal?.addEventListener("abort", giveUp);
  try {
    const outcome = await within(systemClock, DIAL_MS, ready.then((value) => ({ value })));
    if (outcome) return outcome.value;
    giveUp();
    throw new Error(`no answer in ${DIAL_MS / 1000} s`);
  } finally {
    signal?.removeEventListener("abort", giveUp);
  }
}
