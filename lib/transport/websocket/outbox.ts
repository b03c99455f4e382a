/** The order in which a WebSocket's streams send. */

import { Heap, type Indexed } from "../../heap.ts";
import type { Socket } from "./socket.ts";

/** The `index` of a sender that is not waiting for its turn. */
export const NOT_WAITING = -1;

/** A stream or a receipt that has something to send. The outbox keeps `index` and `turn`. */
export interface Sender extends Indexed {
  /** Higher goes first. */
  readonly order: number;
  turn: number;
  /** Sends one frame at most. Returns true if that takes time, and then calls {@linkcode Outbox.done} after it. */
  send(): boolean;
  /** What it began to send is waiting for the peer's flow control. */
  blocked?(): void;
}

/**
 * Lets one sender at a time hand a frame to `@moq/qmux`, and none while the socket is full. What waits here can still be
 * overtaken or reset. The library's own queue costs a scan for each frame, and cannot hold a receipt.
 */
export class Outbox {
  readonly #socket: Pick<Socket, "full">;
  readonly #afterYield: (callback: () => void) => void;
  readonly #waiting = new Heap<Sender>((a, b) => b.order - a.order || a.turn - b.turn);
  #turns = 0;
  #current?: Sender;
  #scheduled = false;
  #watching = false;

  constructor(socket: Pick<Socket, "full">, afterYield: (callback: () => void) => void) {
    this.#socket = socket;
    this.#afterYield = afterYield;
  }

  /** Gives a sender a turn behind those of its order, or moves a waiting one whose order has changed. */
  add(sender: Sender): void {
    if (sender.index !== NOT_WAITING) return this.#waiting.update(sender);
    sender.turn = this.#turns++;
    this.#waiting.add(sender);
    if (this.#scheduled || this.#current) return;
    // Waiting for a microtask lets all that is written together be ranked together.
    this.#scheduled = true;
    queueMicrotask(this.run);
  }

  remove(sender: Sender): void {
    if (sender.index === NOT_WAITING) return;
    this.#waiting.remove(sender);
    sender.index = NOT_WAITING;
  }

  /** Notes that a sender's frame is in the socket, or has failed. */
  done(sender: Sender): void {
    if (sender !== this.#current) return;
    this.#current = undefined;
    this.run();
  }

  /** Sends what can be sent. Must be called when the socket is no longer full. */
  readonly run = (): void => {
    this.#scheduled = false;
    for (let next; !this.#current && !this.#socket.full && (next = this.#waiting.first);) {
      this.remove(next);
      if (next.send()) this.#current = next;
    }
    if (!this.#current || this.#watching) return;
    this.#watching = true;
    this.#afterYield(this.#passBlocked);
  };

  /** With credit, a frame passes the library within microtasks. One that is still there in a later turn has none. */
  readonly #passBlocked = (): void => {
    this.#watching = false;
    const sender = this.#current;
    if (!sender) return;
    sender.blocked?.();
    this.done(sender);
  };
}
