import { add, type Id, MAX_ID, SessionCode, SessionError, subtract } from "../../wire/mod.ts";

/** How many IDs are remembered above a missing ID. A peer that skips IDs cannot grow the set further. */
const MAX_AHEAD = 4096;

/** Hands out this end's Request IDs and checks the peer's, which may arrive in any order (section 6.4.2.1). */
export class RequestIds {
  #next: number;
  /** Every ID of the peer's below this one has been used. */
  #floor: Id;
  #unseen: Id;
  readonly #ahead = new Set<Id>();

  constructor(isServer: boolean) {
    this.#next = isServer ? 1 : 0;
    this.#floor = this.#unseen = isServer ? 0 : 1;
  }

  /** The peer's lowest ID above all that it has used. */
  get unseen(): Id {
    return this.#unseen;
  }

  /** Whether this end uses IDs of this parity. */
  isOwn(id: Id): boolean {
    return BigInt(id) % 2n === BigInt(this.#next % 2);
  }

  /** Whether a request of the peer's with this ID may yet come. */
  awaits(id: Id): boolean {
    return !this.isOwn(id) && id >= this.#floor && !this.#ahead.has(id);
  }

  /** An unused ID of this end's. */
  take(): number {
    return (this.#next += 2) - 2;
  }

  /** Records an ID of the peer's, or throws INVALID_REQUEST_ID. */
  check(id: Id): void {
    if (this.isOwn(id)) throw invalid(`Request ID ${id} has the wrong parity`);
    if (!this.awaits(id)) throw invalid(`Request ID ${id} is used twice`);
    this.#ahead.add(id);
    if (id >= this.#unseen) this.#unseen = id < subtract(MAX_ID, 1) ? add(id, 2) : id;
    while (this.#ahead.delete(this.#floor)) this.#floor = add(this.#floor, 2);
    if (this.#ahead.size > MAX_AHEAD) this.#ahead.delete(this.#ahead.values().next().value!);
  }
}

function invalid(reason: string): SessionError {
  return new SessionError(SessionCode.INVALID_REQUEST_ID, reason);
}
