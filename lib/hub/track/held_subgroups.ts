import type { Clock, Timer } from "../../clock.ts";
import { add } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";

/** How long the middle of a Subgroup waits for a slower publisher to bring its beginning. */
const WAIT_MS = 500;

/**
 * Subgroups that one publisher has joined in the middle before another has begun them. A subscriber's stream
 * cannot go back, so subscribers hear of these only once the beginning has come or been waited for.
 */
export class HeldSubgroups {
  readonly #clock: Clock;
  readonly #tell: (log: SubgroupLog, entry: CachedObject) => void;
  readonly #held = new Map<SubgroupLog, Timer>();

  /** @param tell Hears of each Object of a Subgroup that has been released, in order. */
  constructor(clock: Clock, tell: (log: SubgroupLog, entry: CachedObject) => void) {
    this.#clock = clock;
    this.#tell = tell;
  }

  /** Begins to hold a Subgroup whose first Object to come is not its first. */
  hold(log: SubgroupLog): void {
    this.#held.set(log, this.#clock.after(WAIT_MS, () => this.#release(log)));
  }

  /** Returns whether the new Object's Subgroup was being held. If so, `tell` hears of it now or later. */
  take(log: SubgroupLog, entry: CachedObject): boolean {
    if (!this.#held.has(log)) return false;
    if (log.from(0) === entry) this.#release(log);
    return true;
  }

  releaseAll(): void {
    for (const log of this.#held.keys()) this.#release(log);
  }

  #release(log: SubgroupLog): void {
    this.#held.get(log)!.cancel();
    this.#held.delete(log);
    for (let entry = log.from(0); entry; entry = log.from(add(entry.object, 1))) this.#tell(log, entry);
  }
}
