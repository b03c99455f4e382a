/** Receipts as WebSocket pings, which every browser answers without the page's help. */

import type { Clock } from "../../clock.ts";
import { NOT_WAITING, type Outbox } from "./outbox.ts";

/** How long a pong may take. */
const PATIENCE_MS = 10_000;

/** A ping that has been sent. */
interface Ping {
  readonly id: number;
  readonly sentAt: number;
  readonly resolve: (answered: boolean) => void;
}

/** One connection's pings. TCP keeps order, so a pong proves that all before its ping has arrived. */
export class Receipts {
  readonly #clock: Clock;
  readonly #outbox: Outbox;
  readonly #ping: (payload: Uint8Array) => void;
  readonly #unresolved = new Set<Ping["resolve"]>();
  /** Oldest first. */
  readonly #sent: Ping[] = [];
  #ids = 0;
  #closed = false;

  constructor(outbox: Outbox, { clock, ping }: { clock: Clock; ping: (payload: Uint8Array) => void }) {
    this.#clock = clock;
    this.#outbox = outbox;
    this.#ping = ping;
  }

  /** Sends a ping when the streams of a higher or equal order have had their turn, and resolves with its fate. */
  ask(order: number): Promise<boolean> {
    if (this.#closed) return Promise.resolve(false);
    const { promise, resolve } = Promise.withResolvers<boolean>();
    this.#unresolved.add(resolve);
    const send = () => {
      const id = ++this.#ids;
      this.#sent.push({ id, sentAt: this.#clock.now(), resolve });
      this.#ping(new Uint8Array(Float64Array.of(id).buffer));
      return false;
    };
    this.#outbox.add({ index: NOT_WAITING, turn: 0, order, send });
    return promise;
  }

  /** Takes a pong, and returns whether it answers a ping. A peer may answer only the latest of several. */
  answer(payload: Uint8Array): boolean {
    if (payload.length !== Float64Array.BYTES_PER_ELEMENT) return false;
    const [id] = new Float64Array(Uint8Array.from(payload).buffer);
    const count = this.#sent.findIndex((ping) => ping.id === id) + 1;
    this.#settle(count, true);
    return count > 0;
  }

  /** Gives up on the pings that are overdue. Must be called once a second. */
  tick(): void {
    const oldest = this.#clock.now() - PATIENCE_MS;
    this.#settle(this.#sent.findLastIndex(({ sentAt }) => sentAt <= oldest) + 1, false);
  }

  close(): void {
    this.#closed = true;
    for (const resolve of this.#unresolved) resolve(false);
  }

  #settle(count: number, answered: boolean): void {
    for (const { resolve } of this.#sent.splice(0, count)) {
      this.#unresolved.delete(resolve);
      resolve(answered);
    }
  }
}
