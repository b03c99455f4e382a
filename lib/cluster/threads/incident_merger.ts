import type { Clock } from "../../clock.ts";
import type { Incident } from "../../hub/mod.ts";

/** Reports from different threads that come within this time are of the same incident. */
const WINDOW_MS = 2000;

/** Tells a new incident from another thread's report of a known one, since each thread judges publishers by itself. */
export class IncidentMerger {
  readonly #clock: Clock;
  /** The recent incidents, oldest first, with the threads that have reported each. */
  readonly #recent = new Map<string, { readonly at: number; readonly threads: Set<number> }>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  isNew({ kind, track, path }: Incident, thread: number): boolean {
    const now = this.#clock.now();
    for (const [key, { at }] of this.#recent) {
      if (now - at < WINDOW_MS) break;
      this.#recent.delete(key);
    }
    const key = `${kind} ${track} ${path}`;
    const known = this.#recent.get(key)?.threads;
    if (known && !known.has(thread)) {
      known.add(thread);
      return false;
    }
    this.#recent.delete(key);
    this.#recent.set(key, { at: now, threads: new Set([thread]) });
    return true;
  }
}
