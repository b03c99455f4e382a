import type { Clock } from "../../clock.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { Sweep } from "../delivery/sweep.ts";
import type { Steps } from "../delivery/workload.ts";

/** Waking a response only queues it, so a pass is not sliced. */
const AT_ONCE = {
  run(work: Steps): void {
    while (!work.next().done);
  },
};

const ofLogs = new WeakMap<TrackLog, Waiters>();

/** The responses that wait for news from one source. The more they are, the more news each waking covers. */
export class Waiters {
  readonly #clock: Clock;
  readonly #waiters = new Set<() => void>();
  #sweep?: Sweep;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Those that wait for more to become known in a log. */
  static of(log: TrackLog): Waiters {
    let waiters = ofLogs.get(log);
    if (!waiters) {
      ofLogs.set(log, waiters = new Waiters(log.clock));
      log.watch(waiters.notify.bind(waiters));
    }
    return waiters;
  }

  get size(): number {
    return this.#waiters.size;
  }

  add(waiter: () => void): void {
    this.#waiters.add(waiter);
  }

  /** Returns whether the waiter was there. */
  delete(waiter: () => void): boolean {
    if (!this.#waiters.delete(waiter)) return false;
    if (this.size === 0) {
      this.#sweep?.close();
      this.#sweep = undefined;
    }
    return true;
  }

  /** Calls every waiter, now or soon. */
  notify(): void {
    if (this.size === 0) return;
    (this.#sweep ??= new Sweep({ clock: this.#clock, workload: AT_ONCE }, () => this.#wakeAll())).request();
  }

  *#wakeAll(): Steps {
    for (const waiter of this.#waiters) yield waiter();
  }
}
