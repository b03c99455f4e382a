/**
 * Receipts where QUIC does not tell what has arrived: a stream of a reserved type at the lowest send order leaves after everything written before it,
 * and the peer's HTTP/3 layer answers it with STOP_SENDING.
 */

import { type Clock, systemClock, type Timer } from "../../clock.ts";
import { LOWEST_ORDER } from "../connection.ts";
import type { QuicLayer, QuicSendStream } from "../quic_layer.ts";
import { ignore } from "../ignore.ts";
import { StreamType } from "./codes.ts";

const TIMEOUT_MS = 10_000;
const SHORTEST_PAUSE_MS = 2;
/** The pause between two polls as a share of the wait so far, which bounds the error in the measured time. */
const PAUSE_SHARE = 1 / 16;

const RESERVED = Uint8Array.of(StreamType.reserved);

interface Receipt {
  readonly quic: QuicLayer;
  readonly asked: number;
  readonly resolve: (answered: boolean) => void;
  /** When to look for the answer next. */
  due: number;
  /** Absent while it waits for stream credit. */
  stream?: QuicSendStream;
}

/** The receipts that are outstanding. Deno has no event for their answers, so one timer looks for them all. */
export class Receipts {
  /** The instance that all sessions share. */
  static readonly shared: Receipts = new Receipts(systemClock);

  readonly #clock: Clock;
  readonly #outstanding = new Set<Receipt>();
  readonly #byConnection = new WeakMap<QuicLayer, Set<Receipt>>();
  #timer?: Timer;
  #timerDue = Infinity;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves with true once the peer has answered, and with false if it takes too long or is gone. */
  ask(quic: QuicLayer, order: number = LOWEST_ORDER): Promise<boolean> {
    const { promise, resolve } = Promise.withResolvers<boolean>();
    const asked = this.#clock.now();
    const receipt: Receipt = { quic, asked, resolve, due: asked + SHORTEST_PAUSE_MS };
    this.#outstanding.add(receipt);
    this.#byConnection.set(quic, (this.#byConnection.get(quic) ?? new Set<Receipt>()).add(receipt));
    this.#wakeAt(receipt.due);
    quic.openUni(order).then((stream) => {
      if (!this.#outstanding.has(receipt)) return stream.finish();
      receipt.stream = stream;
      stream.onStop(() => this.#settle(receipt, true));
      stream.write(RESERVED).catch(ignore);
    }, () => this.#settle(receipt, false));
    return promise;
  }

  /** Resolves all that `quic` asked for with false. */
  cancel(quic: QuicLayer): void {
    for (const receipt of this.#byConnection.get(quic) ?? []) this.#settle(receipt, false);
  }

  #settle(receipt: Receipt, answered: boolean): void {
    if (!this.#outstanding.delete(receipt)) return;
    this.#byConnection.get(receipt.quic)!.delete(receipt);
    receipt.stream?.finish();
    receipt.resolve(answered);
    if (this.#outstanding.size > 0) return;
    this.#timer?.cancel();
    this.#timerDue = Infinity;
  }

  #wakeAt(due: number): void {
    if (due >= this.#timerDue) return;
    this.#timer?.cancel();
    this.#timerDue = due;
    this.#timer = this.#clock.after(due - this.#clock.now(), () => this.#look());
  }

  #look(): void {
    this.#timerDue = Infinity;
    const now = this.#clock.now();
    let next = Infinity;
    for (const receipt of this.#outstanding) {
      const { asked, stream } = receipt;
      if (now >= asked + TIMEOUT_MS) {
        this.#settle(receipt, false);
        continue;
      }
      if (now >= receipt.due) {
        // Where the check is unavailable, writing a real byte reveals STOP_SENDING too, at the price of a packet.
        if (stream?.check?.() === false) stream.write(RESERVED).catch(ignore);
        const pause = Math.max(SHORTEST_PAUSE_MS, (now - asked) * PAUSE_SHARE);
        receipt.due = Math.min(now + pause, asked + TIMEOUT_MS);
      }
      next = Math.min(next, receipt.due);
    }
    this.#wakeAt(next);
  }
}
