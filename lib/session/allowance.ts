import type { Clock } from "../clock.ts";
import { type Limits, REQUEST_BURST_SECONDS, WASTE_BURST_SECONDS } from "../limits.ts";
import type { Cause } from "../meter.ts";
import { Rate } from "../rate.ts";

/** How many times `pendingBytes` a trusted peer may hold: by default, enough for a longest message on every stream. */
const TRUSTED_FACTOR = 32;

/** Bounds what a peer makes a session hold and do outside the requests that are being served. */
export class Allowance {
  /** Whether the peer carries many clients' traffic, so that one of them could get it expelled. */
  trusted = false;
  /** The bytes of the peer's control messages that are half sent, or that wait to be served. */
  pending = 0;
  readonly #limits: Limits;
  readonly #expel: (cause: Cause, reason: string) => void;
  readonly #sessionRequests: Rate;
  readonly #waste: Rate;

  constructor(clock: Clock, limits: Limits, expel: (cause: Cause, reason: string) => void) {
    this.#limits = limits;
    this.#expel = expel;
    this.#sessionRequests = new Rate(clock, {
      perSecond: limits.requestRate,
      burstSeconds: REQUEST_BURST_SECONDS,
    });
    this.#waste = new Rate(clock, { perSecond: limits.wasteRate, burstSeconds: WASTE_BURST_SECONDS });
  }

  /** Counts a change in the pending bytes. The session is closed over the limit, since unread bytes are held too. */
  hold(change: number): void {
    this.pending += change;
    const limit = this.#limits.pendingBytes * (this.trusted ? TRUSTED_FACTOR : 1);
    if (change > 0 && this.pending > limit) {
      this.#expel("pendingBytes", `over ${limit} bytes of messages are half sent or wait to be served`);
    }
  }

  /** Counts a request in a reserved namespace, or returns false. Receipts so take nothing from other requests' rate. */
  admitReserved(): boolean {
    return this.trusted || this.#sessionRequests.take();
  }

  /** Counts a stream or message that served no purpose. Refusing costs as much again, so too many close the session. */
  waste(): void {
    if (this.trusted || this.#waste.take()) return;
    this.#expel("wasteRate", `over ${this.#limits.wasteRate} useless streams and messages a second`);
  }
}
