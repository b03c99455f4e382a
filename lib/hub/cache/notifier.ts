import type { Clock, Timer } from "../../clock.ts";
import { add } from "../../wire/mod.ts";
import type { CachedObject } from "./cached_object.ts";
import type { SubgroupLog } from "./subgroup_log.ts";

/** How long the middle of a Subgroup waits for a slower publisher to bring its beginning. */
const HOLD_MS = 500;

/** Hears of what subscriptions bring into a track's log. */
export interface LogReader {
  /** The Subgroup has a new Object, or with no `entry` has changed in some other way, such as by ending. */
  changed(log: SubgroupLog, entry?: CachedObject): void;
  datagram(entry: CachedObject, endsGroup: boolean): void;
}

/**
 * The way out of the cache for live Objects. A subscriber's stream cannot go back, so a Subgroup that one publisher
 * has joined in the middle is held until another brings its beginning, or has had time to.
 */
export class Notifier {
  reader?: LogReader;
  readonly #clock: Clock;
  readonly #held = new Map<SubgroupLog, Timer>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** @param beginningIsDue Whether another publisher may yet bring the Objects before this one. */
  changed(log: SubgroupLog, entry?: CachedObject, beginningIsDue = false): void {
    if (entry && this.#held.has(log)) {
      if (log.from(0) === entry) this.#release(log);
    } else if (beginningIsDue) this.#held.set(log, this.#clock.after(HOLD_MS, () => this.#release(log)));
    else this.reader?.changed(log, entry);
  }

  releaseAll(): void {
    for (const log of this.#held.keys()) this.#release(log);
  }

  #release(log: SubgroupLog): void {
    this.#held.get(log)!.cancel();
    this.#held.delete(log);
    for (let entry = log.from(0); entry; entry = log.from(add(entry.object, 1))) {
      this.reader?.changed(log, entry);
    }
  }
}
