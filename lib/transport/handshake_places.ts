import type { Limits } from "../limits.ts";
import { networkOf, shareOf } from "./addresses.ts";
import type { Source } from "./port.ts";

/** Clients that have not proven their address may take this part of the places. */
const UNPROVEN_PART = 1 / 2;

/**
 * Shares out the places for QUIC handshakes by address. Anybody can send from another's address, so proven clients are
 * counted apart, and one that is not is never refused: it is asked for proof.
 */
export class HandshakePlaces {
  readonly #share: number;
  readonly #maxUnproven: number;
  readonly #taken = new Map<string, number>();
  #unproven = 0;

  constructor(limits: Limits) {
    this.#share = shareOf(limits);
    this.#maxUnproven = limits.handshakes * UNPROVEN_PART;
  }

  /** Takes a place and returns the function that gives it back, or nothing if the source may have none. */
  take({ host, proven }: Pick<Source, "host" | "proven">): (() => void) | undefined {
    const key = `${proven} ${networkOf(host)}`;
    if ((this.#taken.get(key) ?? 0) >= this.#share) return;
    if (!proven && this.#unproven >= this.#maxUnproven) return;
    const count = (change: number) => {
      const taken = (this.#taken.get(key) ?? 0) + change;
      if (taken > 0) this.#taken.set(key, taken);
      else this.#taken.delete(key);
      if (!proven) this.#unproven += change;
    };
    count(1);
    return () => count(-1);
  }
}
