import type { Clock } from "../../clock.ts";

/** What a {@linkcode Flusher} serves. */
export interface Flushable {
  readonly clock: Clock;
  flush(): void;
}

/**
 * Flushes those that have something due, beginning in a microtask. Arrays and flags stand in for Sets on this path:
 * a Set that is filled and emptied leaves a chain of old tables, which only a full collection frees.
 */
export class Flusher {
  readonly #batch: number;
  readonly #due: Flushable[] = [];

  /** @param batch How many are flushed before the transport gets a turn to send what they wrote. */
  constructor(batch: number) {
    this.#batch = batch;
  }

  add(item: Flushable): void {
    if (this.#due.push(item) === 1) queueMicrotask(this.#run);
  }

  readonly #run = (): void => {
    const due = this.#due;
    // A flush can open its window, and so add to the list.
    for (let index = 0; index < due.length; index++) {
      const item = due[index]!;
      if (index >= this.#batch && item.clock.yield) {
        due.splice(0, index);
        return item.clock.yield(this.#run);
      }
      item.flush();
    }
    due.length = 0;
  };
}
