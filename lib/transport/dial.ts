/** Connecting to a relay's URL. */

import { withoutBrackets } from "../address.ts";
import { checkRelayUrl } from "../relay_url.ts";
import type { Connection } from "./connection.ts";
import { withFallback } from "./fallback.ts";
import { messageOf } from "./log.ts";
import type { DialOptions, Plan } from "./plan.ts";
import { QuicAttempt } from "./quic/attempt.ts";
import { trustFor } from "./trust.ts";

/**
 * Connects by raw QUIC to a `moqt://` URL, by WebTransport to an `https://` one, and by WebSocket to `ws://` and
 * `wss://`. Given neither `ca` nor `fingerprint`, it asks a loopback host for `/certificate.sha256` on the same TCP
 * port and pins that. Rejects with an Error of one line, or with the signal's reason.
 */
export async function dial(url: URL, options: DialOptions): Promise<Connection> {
  checkRelayUrl(url);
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
    // The path and the query are left out, since they may hold a token.
    const cause = messageOf(error).replace(/\p{Cc}+/gu, " ");
    throw new Error(`cannot connect to ${url.hostname}:${target.port}: ${cause}`, { cause: error });
  }
}

async function overWebSocket(url: URL, plan: Plan): Promise<Connection> {
  const { dialWebSocket } = await import("./websocket/client.ts");
  plan.signal?.throwIfAborted();
  return await dialWebSocket(url, plan);
}

/** WebTransport, or `wss://` on the same port number where UDP gets no answer. Node has only the latter. */
function overEither(url: URL, plan: Plan): Promise<Connection> {
  const fallback = (signal?: AbortSignal) =>
    overWebSocket(new URL(url.href.replace(/^https/, "wss")), { ...plan, signal });
  if (!("Deno" in globalThis)) return fallback(plan.signal);
  return withFallback((signal) => new QuicAttempt(url, { ...plan, signal }), {
    fallback,
    signal: plan.signal,
  });
}
