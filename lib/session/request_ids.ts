import { add, type Id, SessionCode, SessionError } from "../wire/mod.ts";

/** How many IDs are remembered above one that has not come. A peer that skips IDs cannot grow the set further. */
const MAX_AHEAD = 4096;

/** Hands out this end's Request IDs and checks the peer's, which may arrive in any order (section 6.4.2.1). */
export class RequestIds {
  #next: number;
  /** Every ID of the peer's below this one has been used. */
  #floor: Id;
  readonly #ahead = new Set<Id>();

  constructor(isServer: boolean) {
    this.#next = isServer ? 1 : 0;
    this.#floor = isServer ? 0 : 1;
  }

  /** An unused ID of this end's. */
  take(): number {
    return (this.#next += 2) - 2;
  }

  /** Records an ID of the peer's, or throws INVALID_REQUEST_ID. */
  check(id: Id): void {
    if (BigInt(id) % 2n === BigInt(this.#next % 2)) throw invalid(`Request ID ${id} has the wrong parity`);
    if (id < this.#floor || this.#ahead.has(id)) throw invalid(`Request ID ${id} is used twice`);
    this.#ahead.add(id);
    while (this.#ahead.delete(this.#floor)) this.#floor = add(this.#floor, 2);
    if (this.#ahead.size > MAX_AHEAD) this.#ahead.delete(this.#ahead.values().next().value!);
  }
}

function invalid(reason: string): SessionError {
  return new SessionError(SessionCode.INVALID_REQUEST_ID, reason);
}
