import { getLogger } from "@logtape/logtape";
import type { Clock } from "./clock.ts";

/** How many steps are done before the network gets a turn. A step is a few microseconds of work, such as one message. */
export const SLICE_STEPS = 250;

/** What sending, accepting or refusing a request counts as. */
export const REQUEST_STEPS = 10;

/** How many steps an owner does before the next owner's turn. */
const QUANTUM = 50;

/** Whom work is done for, such as a session. */
export interface Owner {
  /** Runs the callback, so that an error in it harms nobody else. */
  guard(callback: () => void): void;
}

/** An owner for work that is done for many sessions at once. An error in such work is a bug, and is logged. */
export function sharedOwner(): Owner {
  return {
    guard(callback) {
      try {
        callback();
      } catch (error) {
        getLogger(["sluice", "relay"]).error("internal error: {error}", { error });
      }
    },
  };
}

/** Work in steps. Each value is how many steps it has just done, by default 1. */
export type Work = Iterator<number | void, void>;

const instances = new WeakMap<Clock, Turns>();

/**
 * Does work whose size a peer chooses in slices, between which the network is served. Owners take turns, so one with
 * much to do delays the others by little, and one owner's work is done in the order in which it was given.
 */
export class Turns {
  readonly #clock: Clock;
  /** The work that waits, oldest first, by owner. The first owner has the next turn. */
  readonly #waiting = new Map<Owner, Set<Work>>();
  #steps = SLICE_STEPS;
  #scheduled = false;
  /** How many steps have been done in all. */
  done = 0;

  private constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** All that runs on one clock shares one thread, and so one instance. */
  static of(clock: Clock): Turns {
    if (!instances.has(clock)) instances.set(clock, new Turns(clock));
    return instances.get(clock)!;
  }

  /** Begins the work at once if the present slice has room and the owner has none waiting. The rest is done later. */
  run(owner: Owner, work: Work): void {
    const queue = this.#waiting.get(owner);
    if (queue) return void queue.add(work);
    // Entered first, so that work which this work gives to the same owner comes after it.
    const own = new Set([work]);
    this.#waiting.set(owner, own);
    this.#serve(owner, own, Infinity);
  }

  /** Counts steps of a loop that keeps its own place. Returns false if it should stop, and go on by `later`. */
  spend(steps = 1): boolean {
    this.done += steps;
    return (this.#steps -= steps) > 0;
  }

  /** Runs the callback in the owner's next turn, and never in the present call. */
  later(owner: Owner, callback: () => void): void {
    const work = { next: () => ({ done: true, value: callback() }) } as const;
    this.#waiting.set(owner, (this.#waiting.get(owner) ?? new Set()).add(work));
    this.#schedule();
  }

  #serve(owner: Owner, queue: Set<Work>, quantum: number): void {
    const until = Math.max(this.#steps - quantum, 0);
    for (const work of queue) {
      if (this.#steps <= until) break;
      let over = true;
      owner.guard(() => {
        let step;
        do this.spend(!(step = work.next()).done && step.value || 1); while (
          !step.done && this.#steps > until
        );
        over = !!step.done;
      });
      if (over) queue.delete(work);
    }
    this.#waiting.delete(owner);
    if (queue.size === 0) return;
    this.#waiting.set(owner, queue);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    if (this.#clock.yield) this.#clock.yield(this.#slice);
    else this.#clock.after(0, this.#slice);
  }

  readonly #slice = (): void => {
    this.#steps = SLICE_STEPS;
    // An owner with more to do is put back at the end, where this loop comes to it again.
    for (const [owner, queue] of this.#waiting) {
      if (this.#steps <= 0) break;
      this.#serve(owner, queue, QUANTUM);
    }
    this.#scheduled = false;
    if (this.#waiting.size > 0) this.#schedule();
  };
}
