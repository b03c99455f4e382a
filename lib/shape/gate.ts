/**
 * Where a starved stream parks. It is level-triggered, so an opening that comes before the wait is not missed,
 * and it is used once, so an old opening is never taken for a new one.
 */
export class Gate {
  #open = false;
  #waiter?: () => void;

  /** Whether it has been opened. */
  get isOpen(): boolean {
    return this.#open;
  }

  /** Calls `waiter` when the gate opens, or at once if it has. A gate has one waiter. */
  wait(waiter: () => void): void {
    if (this.#open) waiter();
    else this.#waiter = waiter;
  }

  /** Opens it, and calls its waiter. */
  open(): void {
    const waiter = this.#waiter;
    this.#open = true;
    this.#waiter = undefined;
    waiter?.();
  }
}
