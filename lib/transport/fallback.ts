/** Trying WebSocket beside an attempt over UDP that gets no answer. */

import { systemClock, within } from "../clock.ts";
import type { Connection } from "./connection.ts";
import { ignore } from "./ignore.ts";

/** How long UDP may be silent before WebSocket is tried beside it. It allows for one lost packet. */
const FALLBACK_MS = 1500;

/** How long a server has to complete a handshake. */
export const DIAL_MS = 5000;

/** An attempt to connect over UDP. */
export interface UdpAttempt {
  readonly result: Promise<Connection>;
  /** Whether the server has been heard, so that the result is final. */
  readonly reached: boolean;
}

/** The first connection that opens. If both attempts fail, it rejects as the first does. */
export async function withFallback(
  start: (signal: AbortSignal) => UdpAttempt,
  options: { fallback(signal: AbortSignal): Promise<Connection>; signal?: AbortSignal },
): Promise<Connection> {
  const decided = new AbortController();
  const signal = AbortSignal.any([decided.signal, ...options.signal ? [options.signal] : []]);
  const udp = start(signal);
  const early = await within(systemClock, FALLBACK_MS, udp.result.catch(ignore));
  if (early || udp.reached || signal.aborted) return await udp.result;
  const attempts = [udp.result, options.fallback(signal)];
  const winner = await Promise.any(attempts).catch(({ errors }) => Promise.reject(errors[0]));
  decided.abort();
  for (const attempt of attempts) attempt.then((other) => other !== winner && other.close(0, ""), ignore);
  return winner;
}
