/** What one address may take of a listener. */

import ipaddr from "ipaddr.js";
import type { Limits } from "../limits.ts";

/** One address may take this part of the handshake places, and at least so many. */
const SHARE = { part: 1 / 4, least: 2 } as const;

/** Closes a connection that is over a limit. */
export type Evict = (limit: "handshakes" | "sessionsPerAddress") => void;

/** One connection's entry in {@linkcode AddressShares}. */
export interface Place {
  /** The connection has a session, and is no longer evicted. */
  settle(): void;
  /** The connection has ended. */
  leave(): void;
}

/**
 * Counts each address's QUIC connections. Those that have no WebTransport session yet give way to newer connections,
 * oldest first, when the address is over its share of the handshake places or over its limit on sessions.
 */
export class AddressShares {
  readonly #limits: Limits;
  readonly #share: number;
  readonly #networks = new Map<string, { readonly all: Set<Place>; readonly idle: Map<Place, Evict> }>();

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#share = shareOf(limits);
  }

  /** Counts a connection. `evict` is given for a connection that has yet to open its session. */
  enter(host: string, evict?: Evict): Place {
    const network = networkOf(host);
    const { all, idle } = this.#networks.get(network) ??
      { all: new Set<Place>(), idle: new Map<Place, Evict>() };
    const crowded = all.size >= this.#limits.sessionsPerAddress;
    const [oldest] = idle;
    if (oldest && (crowded || (evict && idle.size >= this.#share))) {
      oldest[0].leave();
      oldest[1](crowded ? "sessionsPerAddress" : "handshakes");
    }
    const place: Place = {
      settle: () => void idle.delete(place),
      leave: () => {
        idle.delete(place);
        if (all.delete(place) && all.size === 0) this.#networks.delete(network);
      },
    };
    all.add(place);
    if (evict) idle.set(place, evict);
    this.#networks.set(network, { all, idle });
    return place;
  }
}

/** How many of the handshake places one address may take. */
export function shareOf({ handshakes }: Limits): number {
  return Math.max(SHARE.least, Math.floor(handshakes * SHARE.part));
}

/** One IPv6 customer has a whole /64, so that counts as one address. */
export function networkOf(host: string): string {
  if (!ipaddr.isValid(host)) return host;
  return ipaddr.process(host).toByteArray().slice(0, 8).join();
}
