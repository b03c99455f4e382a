/** The bounds on TCP connections that serve HTTP. */

import type { Socket } from "node:net";
import { systemClock } from "../clock.ts";
import type { Limits } from "../limits.ts";
import type { Meter } from "../meter.ts";
import { AddressShares } from "../transport/addresses.ts";

/**
 * A connection is here until it closes or becomes a WebSocket, with a deadline for its present step. It takes one of the
 * `handshakes` places, which the one that began its step first gives up to a newer one. Deno's own timeouts do not
 * close a connection whose second request is half sent.
 */
export class WaitingRoom {
  readonly #limits: Limits;
  readonly #meter?: Meter;
  readonly #shares: AddressShares;
  /** How to take each waiting connection out, oldest first. */
  readonly #waiting = new Map<Socket, () => void>();

  constructor(limits: Limits, meter?: Meter) {
    this.#limits = limits;
    this.#meter = meter;
    // The sessions of an address are counted later, when a proxy has had its say on who the client is.
    this.#shares = new AddressShares({ ...limits, sessionsPerAddress: Infinity });
  }

  /** Gives a connection `time` for its next step, in place of any earlier deadline. */
  enter(socket: Socket, time: number = this.#limits.setupTime): void {
    this.leave(socket);
    if (socket.destroyed) return;
    const place = this.#shares.enter(socket.remoteAddress ?? "", () => this.#evict(socket));
    if (this.#waiting.size >= this.#limits.handshakes) this.#evict(this.#waiting.keys().next().value!);
    const timer = systemClock.after(time, () => socket.destroy());
    this.#waiting.set(socket, () => {
      timer.cancel();
      place.leave();
    });
  }

  /** Must be called when a connection has become a WebSocket, and when it has closed. */
  leave(socket: Socket): void {
    this.#waiting.get(socket)?.();
    this.#waiting.delete(socket);
  }

  #evict(socket: Socket): void {
    this.#meter?.refuse("handshakes");
    this.leave(socket);
    socket.destroy();
  }
}
