/** A clock that moves only when told to, so that tests of timeouts and rates are fast and repeatable. */

import { setImmediate } from "node:timers";
import type { Clock, Timer } from "../../../lib/clock.ts";

interface Entry {
  readonly at: number;
  readonly serial: number;
  /** Absent once the timer has run or was cancelled. */
  callback?: () => void;
}

const precedes = (a: Entry, b: Entry): boolean => a.at < b.at || (a.at === b.at && a.serial < b.serial);

/** Lets promise chains of any length finish. `setTimeout` would too, but takes two milliseconds. */
const settle = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/**
 * Virtual time, starting at 0. Timers run in time order, the older first on a tie, and all promise chains
 * settle before and after each. Real I/O, Web Crypto included, is not waited for.
 */
export class VirtualClock implements Clock {
  /** A binary min-heap. A cancelled entry stays until it reaches the top. */
  readonly #heap: Entry[] = [];
  #now = 0;
  #serial = 0;
  #pending = 0;

  /** How many timers have neither run nor been cancelled. */
  get pending(): number {
    return this.#pending;
  }

  now(): number {
    return this.#now;
  }

  after(ms: number, callback: () => void): Timer {
    const entry: Entry = { at: this.#now + (ms > 0 ? ms : 0), serial: this.#serial++, callback };
    this.#push(entry);
    this.#pending++;
    return { cancel: () => this.#retire(entry) };
  }

  /** Moves time on by `ms`, running every timer that falls due. Rejects if a timer's callback throws. */
  async advance(ms: number): Promise<void> {
    const end = this.#now + ms;
    do await settle(); while (this.#step(end));
  }

  /** Moves time on, timer by timer, until `promise` settles. Rejects if that takes over `limitMs`. */
  async run<T>(promise: Promise<T>, limitMs = 60_000): Promise<T> {
    const end = this.#now + limitMs;
    let settled = false;
    const mark = () => settled = true;
    promise.then(mark, mark);
    do {
      await settle();
      if (settled) return promise;
    } while (this.#step(end));
    throw new Error(
      `the promise did not settle within ${limitMs} ms of virtual time (timers left: ${this.#pending})`,
    );
  }

  /** Runs the first timer that is due by `end`. If there is none, moves to `end` and returns false. */
  #step(end: number): boolean {
    while (this.#heap.length > 0 && this.#heap[0]!.at <= end) {
      const entry = this.#pop();
      const { callback } = entry;
      if (!callback) continue;
      this.#retire(entry);
      this.#now = entry.at;
      callback();
      return true;
    }
    this.#now = Math.max(this.#now, end);
    return false;
  }

  #retire(entry: Entry): void {
    if (entry.callback) this.#pending--;
    entry.callback = undefined;
  }

  #push(entry: Entry): void {
    const heap = this.#heap;
    let index = heap.length;
    while (index > 0) {
      const parent = (index - 1) >> 1;
      if (!precedes(entry, heap[parent]!)) break;
      heap[index] = heap[parent]!;
      index = parent;
    }
    heap[index] = entry;
  }

  #pop(): Entry {
    const heap = this.#heap;
    const first = heap[0]!;
    const last = heap.pop()!;
    if (last === first) return first;
    let index = 0;
    for (let child = 1; child < heap.length; child = 2 * index + 1) {
      if (child + 1 < heap.length && precedes(heap[child + 1]!, heap[child]!)) child++;
      if (!precedes(heap[child]!, last)) break;
      heap[index] = heap[child]!;
      index = child;
    }
    heap[index] = last;
    return first;
  }
}
