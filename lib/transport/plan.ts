/** What every way of dialling starts from. */

import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { messageOf } from "./log.ts";
import type { Congestion } from "./quic/connection.ts";
import type { Target, Trust } from "./trust.ts";

/** Options of `dial`. */
export interface DialOptions {
  /** The protocols to offer, such as `moqt-22`. */
  protocols: string[];
  /** PEM certificates to trust beside the system's roots. */
  ca?: string;
  /** The SHA-256 of the only certificate to accept, in hex with or without colons. It overrides `ca`. */
  fingerprint?: string;
  /** Cubic by default. */
  congestion?: Congestion;
  /** How many streams of each kind the server may have open. */
  maxStreams?: number;
  /** Gives up the attempt. It has no effect on a connection that has been made. */
  signal?: AbortSignal;
}

/** Where to connect, and whom to trust there. */
export type Plan = DialOptions & Target & { readonly trust: Trust };

/** The head start of each address over the next, as RFC 8305 recommends. */
export const STAGGER_MS = 250;

/** A host's IP addresses, in the order in which to try them. */
export async function addressesOf(host: string): Promise<string[]> {
  if (isIP(host)) return [host];
  if (host === "localhost") return ["127.0.0.1", "::1"];
  const found = await lookup(host, { all: true }).catch((error) => {
    throw new Error(`the name does not resolve (${error.code ?? messageOf(error)})`);
  });
  // IPv4 and IPv6 addresses alternate, so that a broken family delays the other by only one head start.
  const turns = { 4: 0, 6: 0 } as Record<number, number>;
  const ranked = found.map(({ address, family }) => ({ address, turn: turns[family]!++ }));
  return [...new Set(ranked.sort((a, b) => a.turn - b.turn).map(({ address }) => address))];
}
