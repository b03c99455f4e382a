// @ts-check
/** Connects to the relay: over WebTransport where that works, and otherwise over WebSocket. */

import { endpoint, fingerprint } from "./api.js";
import { WEBKIT } from "./engine.js";
import { openQmux } from "./shaka_qmux.js";
import { DRAFT, relayUrl, TRANSPORT } from "./target.js";

/** @import { Endpoint } from "./api.js" */
/** @import { Target } from "./target.js" */

/** @typedef {"WebTransport" | "WebSocket"} Transport */
/** @typedef {{ transport: Transport, url: string, session: WebTransport }} Link */

/** A network that drops UDP sends no error, so WebSocket is tried as well once this time has passed. */
const HEAD_START_MS = 1000;

const GIVE_UP_MS = 10_000;

/** The browser's own constructor, since the player replaces the global one. */
const Native = globalThis.WebTransport;

/** This browser and this relay have no transport in common. The message is a sentence for the viewer. */
export class Unplayable extends Error {}

/**
 * Resolves with the first session that opens, which the caller closes.
 * @param {Target} target
 * @param {AbortSignal} signal
 * @returns {Promise<Link>}
 */
export async function dial(target, signal) {
  // A relay that has restarted may have another port and another certificate.
  const relay = await endpoint();
  const transports = usable(relay);
  /** @type {Link[]} */
  const begun = [];
  const decided = new AbortController();
  const over = AbortSignal.any([signal, decided.signal]);

  /** @param {Transport} transport */
  const attempt = async (transport) => {
    over.throwIfAborted();
    const link = await begin(transport, target, relay);
    begun.push(link);
    if (over.aborted) link.session.close();
    await link.session.ready;
    return link;
  };
  const first = attempt(transports[0]);
  const others = transports.slice(1).map(async (transport) => {
    const early = await Promise.race([first.catch(() => {}), pause(HEAD_START_MS, over)]);
    return early ?? await attempt(transport);
  });
  const opened = Promise.any([first, ...others]).catch(() => undefined);
  const winner = await Promise.race([opened, pause(GIVE_UP_MS, over)]);
  decided.abort();
  for (const link of begun) if (link !== winner) link.session.close();
  if (!winner) throw new Error(`the relay cannot be reached over ${transports.join(" or ")}`);
  return winner;
}

/**
 * @param {Endpoint} relay
 * @returns {[Transport, ...Transport[]]} The transports to try, with the preferred one first.
 */
function usable({ websocket }) {
  if (![null, "webtransport", "websocket"].includes(TRANSPORT)) {
    throw new Unplayable("transport= may be webtransport or websocket");
  }
  const udp = Native && TRANSPORT !== "websocket";
  const tcp = websocket && TRANSPORT !== "webtransport";
  // WebKit's WebTransport is reported to stall after about 16 MiB (its bug 319818).
  if (tcp) return udp && !WEBKIT ? ["WebTransport", "WebSocket"] : ["WebSocket"];
  if (udp) return ["WebTransport"];
  const absent = globalThis.isSecureContext
    ? "this browser has no WebTransport"
    : "WebTransport needs a page on HTTPS or localhost";
  const reasons = [
    ...TRANSPORT === "websocket" ? [] : [absent],
    ...TRANSPORT === "webtransport" ? [] : ["the relay has WebSocket turned off"],
  ];
  throw new Unplayable(`Nothing can play, because ${reasons.join(" and ")}.`);
}

/**
 * Begins a session, which may not be ready yet.
 * @param {Transport} transport
 * @param {Target} target
 * @param {Endpoint} relay
 * @returns {Promise<Link>}
 */
async function begin(transport, target, { port, selfSigned }) {
  const tcp = transport === "WebSocket";
  const url = relayUrl(target, tcp ? location.origin : `https://${location.hostname}:${port}`);
  const protocol = `moqt-${DRAFT}`;
  const session = await (tcp ? openQmux(url, protocol) : openWebTransport(url, protocol, selfSigned));
  // A failure reaches the caller through `ready` or the streams.
  session.closed.catch(() => {});
  return { transport, url, session };
}

/**
 * @param {string} url
 * @param {string} protocol
 * @param {boolean} pinned
 */
async function openWebTransport(url, protocol, pinned) {
  const options = { protocols: [protocol], congestionControl: /** @type {const} */ ("low-latency") };
  if (!pinned) return new Native(url, options);
  const value = Uint8Array.from((await fingerprint()).match(/../g) ?? [], (pair) => parseInt(pair, 16));
  return new Native(url, { ...options, serverCertificateHashes: [{ algorithm: "sha-256", value }] });
}

/**
 * Resolves after a time, or as soon as the signal aborts.
 * @param {number} ms
 * @param {AbortSignal} signal
 * @returns {Promise<undefined>}
 */
function pause(ms, signal) {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve(undefined);
    setTimeout(resolve, ms);
    signal.addEventListener("abort", () => resolve(undefined));
  });
}
