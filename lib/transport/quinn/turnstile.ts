import { afterYield } from "../../event_loop.ts";

/** How many may pass in one turn of the event loop. Each takes a few tenths of a millisecond. */
const PER_TURN = 8;

/** Spreads the work of a crowd's arrival over turns, so that the sessions that are under way are served between them. */
export class Turnstile {
  readonly #waiting: (() => void)[] = [];
  #passed = 0;

  /** Runs `work` now, or in a later turn after all that waits. */
  pass(work: () => void): void {
    if (this.#passed === PER_TURN) return void this.#waiting.push(work);
    if (this.#passed++ === 0) afterYield(this.#nextTurn);
    work();
  }

  readonly #nextTurn = (): void => {
    this.#passed = 0;
    for (const work of this.#waiting.splice(0, PER_TURN)) this.pass(work);
  };
}
