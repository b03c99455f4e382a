/** Connecting to a relay's URL. */

import { DIAL_SCHEMES, withoutBrackets } from "../address.ts";
import { systemClock, within } from "../clock.ts";
import type { Connection } from "./connection.ts";
import { messageOf } from "./log.ts";
import type { DialOptions, Plan } from "./plan.ts";
import { QuicAttempt } from "./quic/attempt.ts";
import { trustFor } from "./trust.ts";

/** How long UDP may be silent before WebSocket is tried beside it. It allows for one lost packet. */
const FALLBACK_MS = 1500;

/**
 * Connects by raw QUIC to a `moqt://` URL, by WebTransport to an `https://` one, and by WebSocket to `ws://` and
 * `wss://`. Given neither `ca` nor `fingerprint`, it asks a loopback host for `/certificate.sha256` on the same TCP
 * port and pins that. Rejects with an Error of one line, or with the signal's reason.
 */
export async function dial(url: URL, options: DialOptions): Promise<Connection> {
  // Errors leave out the path and the query, which may hold a token.
  if (!DIAL_SCHEMES.includes(url.protocol)) {
    throw new Error(`cannot connect to a ${url.protocol} URL: use moqt://, https://, ws:// or wss://`);
  }
  if (!url.hostname) throw new Error("cannot connect to a URL without a host");
  const plain = url.protocol === "ws:";
  const target = {
    host: withoutBrackets(url.hostname.toLowerCase()),
    port: Number(url.port || (plain ? 80 : 443)),
  };
  try {
    options.signal?.throwIfAborted();
    const plan = { ...options, ...target, trust: plain ? {} : await trustFor(target, options) };
    options.signal?.throwIfAborted();
    if (url.protocol === "moqt:") return await new QuicAttempt(url, plan).result;
    return await (url.protocol === "https:" ? overEither(url, plan) : overWebSocket(url, plan));
  } catch (error) {
    options.signal?.throwIfAborted();
    const cause = messageOf(error).replace(/\p{Cc}+/gu, " ");
    throw new Error(`cannot connect to ${url.hostname}:${target.port}: ${cause}`, { cause: error });
  }
}

async function overWebSocket(url: URL, plan: Plan): Promise<Connection> {
  const { dialWebSocket } = await import("./websocket/client.ts");
  plan.signal?.throwIfAborted();
  return await dialWebSocket(url, plan);
}

/** WebTransport, or `wss://` on the same port number where UDP gets no answer. If both fail, the first says why. */
async function overEither(url: URL, given: Plan): Promise<Connection> {
  const decided = new AbortController();
  const plan = { ...given, signal: AbortSignal.any([decided.signal, ...given.signal ? [given.signal] : []]) };
  const quic = new QuicAttempt(url, plan);
  if (await within(systemClock, FALLBACK_MS, quic.result) || quic.reached) return await quic.result;
  const attempts = [quic.result, overWebSocket(new URL(url.href.replace(/^https/, "wss")), plan)];
  const winner = await Promise.any(attempts).catch(({ errors }) => Promise.reject(errors[0]));
  decided.abort();
  for (const attempt of attempts) attempt.then((other) => other !== winner && other.close(0, ""), () => {});
  return winner;
}
