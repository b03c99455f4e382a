import type { Session, Share, SharedBuffers } from "../../session/mod.ts";
import { Turns, type Work } from "../../turns.ts";

/** How many steps one session's deliveries may take between two of its turns. */
const ALLOWANCE = 500;

/** How many of those that wait for steps are woken in one turn. */
const WOKEN_PER_TURN = 32;

/** Work that yields after each step, or with the number of steps that it has done. */
export type Steps = Generator<number | void, void>;

/** A flow that has stopped for lack of steps. */
export interface Deferred {
  wake(): void;
}

/** What one session's subscriptions and FETCHes cost the relay, in steps of work and in memory. */
export class Workload {
  /** Called with the bytes by which the session's memory may have grown. */
  onGrowth?: (bytes: number) => void;
  readonly #session: Session;
  readonly #turns: Turns;
  readonly #buffers: SharedBuffers;
  /** A client's writes all leave within the turn, so only a relay's sessions are rationed. */
  readonly #allowance: number;
  readonly #deferred = new Set<Deferred>();
  /** The flow that used the allowance up, which goes behind those that then got nothing. */
  #spender?: Deferred;
  #spent = 0;
  #turnDue = false;
  #held = 0;
  #sharedInQueues = 0;

  constructor(session: Session) {
    this.#session = session;
    this.#turns = Turns.of(session.clock);
    this.#buffers = session.sharedBuffers;
    this.#allowance = session.isServer ? ALLOWANCE : Infinity;
    session.onClose(() => this.#buffers.clear());
  }

  /** The bytes of its bookkeeping, and its part of the large buffers that it waits to send. */
  get bytes(): number {
    return this.#held + this.#buffers.bytes;
  }

  /** The bytes of queued Objects that `bytes` accounts for. */
  get sharedInQueues(): number {
    return this.#sharedInQueues;
  }

  /** Counts bytes of bookkeeping, or with a negative number gives them back. */
  hold(bytes: number): void {
    this.#held += bytes;
    if (bytes > 0) this.onGrowth?.(bytes);
  }

  /** A large Object has entered a queue. */
  claim(frame: Uint8Array): Share {
    this.#sharedInQueues += frame.length;
    return this.#buffers.claim(frame);
  }

  /** A large Object of this size has left a queue. */
  release(share: Share, size: number): void {
    this.#sharedInQueues -= size;
    this.#buffers.release(share);
  }

  /** Whether the flow may take these steps now. If not, it is woken in a later turn. */
  allows(flow: Deferred, steps: number): boolean {
    if (this.#spent < this.#allowance) {
      this.spend(steps);
      return true;
    }
    this.#spender ??= flow;
    this.#deferred.add(flow);
    return false;
  }

  /** Counts steps that could not wait. */
  spend(steps: number): void {
    this.#spent += steps;
    // The turn is asked for early, so that work which comes little by little never has to stop.
    if (this.#spent >= this.#allowance / 2) this.#askForTurn();
  }

  /** Does the work at once as far as the allowance goes, and the rest in the session's turns. */
  run(work: Work): void {
    while (this.#spent < this.#allowance) {
      const step = work.next();
      if (step.done) return;
      this.spend(step.value || 1);
    }
    this.#turns.run(this.#session, work);
  }

  #askForTurn(): void {
    if (this.#turnDue) return;
    this.#turnDue = true;
    this.#turns.later(this.#session, () => this.#takeTurn());
  }

  /** The flows do their work in the next flush, so the slice is charged for them here. */
  #takeTurn(): void {
    const deferred = this.#deferred;
    this.#turns.spend(deferred.size > 0 ? Math.max(this.#spent, ALLOWANCE) : this.#spent);
    this.#turnDue = false;
    this.#spent = 0;
    if (this.#spender && deferred.delete(this.#spender)) deferred.add(this.#spender);
    this.#spender = undefined;
    for (const flow of deferred.values().take(WOKEN_PER_TURN)) {
      deferred.delete(flow);
      flow.wake();
    }
    if (deferred.size > 0) this.#askForTurn();
  }
}
