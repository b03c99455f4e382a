import type { Clock, Timer } from "../clock.ts";
import { Turns } from "../turns.ts";

/** How long a peer may accept no bytes and allow no stream before a write that waits for it is given up. */
export const STALL_MS = 10_000;

const TICK_MS = 500;

/** What giving up one item costs in the steps of {@linkcode Turns}. */
const STALL_STEPS = 10;

/** Something that is waiting for the peer. */
export interface Watched {
  /** Any number that changes whenever the wait makes progress. */
  readonly progress: number;
  /** Called after {@linkcode STALL_MS} without progress. The item is then no longer watched. */
  stalled(): void;
}

/** Notices stalls with one timer for a whole session, since nearly every wait is over before the timer fires. */
export class Watchdog {
  readonly #watched = new Map<Watched, { progress: number; since: number }>();
  #timer?: Timer;
  #stopped = false;

  constructor(readonly clock: Clock, readonly guard: (callback: () => void) => void) {}

  /** Starts watching an item, unless the item is watched already. */
  watch(item: Watched): void {
    if (this.#stopped || this.#watched.has(item)) return;
    this.#watched.set(item, { progress: item.progress, since: this.clock.now() });
    this.#arm();
  }

  unwatch(item: Watched): void {
    this.#watched.delete(item);
  }

  /** Stops for good. */
  stop(): void {
    this.#stopped = true;
    this.#timer?.cancel();
    this.#watched.clear();
  }

  #arm(): void {
    this.#timer ??= this.clock.after(TICK_MS, () => this.#tick());
  }

  #tick(): void {
    this.#timer = undefined;
    const now = this.clock.now();
    const stalled: Watched[] = [];
    for (const [item, seen] of this.#watched) {
      if (item.progress !== seen.progress) this.#watched.set(item, { progress: item.progress, since: now });
      else if (now - seen.since >= STALL_MS) stalled.push(item);
    }
    if (stalled.length > 0) Turns.of(this.clock).run(this, this.#giveUp(stalled, now));
    if (this.#watched.size > 0) this.#arm();
  }

  /** An item may make progress, or be unwatched, before its turn comes. */
  *#giveUp(items: readonly Watched[], now: number): Generator<number> {
    for (const item of items) {
      const seen = this.#watched.get(item);
      if (!seen || seen.progress !== item.progress || now - seen.since < STALL_MS) continue;
      this.#watched.delete(item);
      this.guard(() => item.stalled());
      yield STALL_STEPS;
    }
  }
}
