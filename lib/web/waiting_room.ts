/** The bounds on TCP connections that have yet to send a whole request. */

import type { Socket } from "node:net";
import { systemClock } from "../clock.ts";
import type { Limits } from "../limits.ts";
import type { Meter } from "../meter.ts";
import { AddressShares } from "../transport/addresses.ts";

/**
 * A connection waits here until its request has come, and again after each response. It has `setupTime` for that, and
 * takes one of the `handshakes` places, which the oldest gives up to a newer one. Deno's own timeouts do not close a
 * connection whose second request is half sent.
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

  enter(socket: Socket): void {
    if (socket.destroyed || this.#waiting.has(socket)) return;
    const place = this.#shares.enter(socket.remoteAddress ?? "", () => this.#evict(socket));
    if (this.#waiting.size >= this.#limits.handshakes) this.#evict(this.#waiting.keys().next().value!);
    const timer = systemClock.after(this.#limits.setupTime, () => socket.destroy());
    this.#waiting.set(socket, () => {
      timer.cancel();
      place.leave();
    });
  }

  /** Must be called when a connection has sent its request, and when it has closed. */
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
