import { Alarm, type Clock } from "../../clock.ts";
import type { QueuePolicy } from "../../shape/mod.ts";
import type { Forwarder } from "./forwarder.ts";

/** How often a subscription that is behind is looked at. One that keeps up never is. */
const REVIEW_MS = 100;

/** The same when no policy or timeout can act, so that only eviction is left to notice. */
const EVICTION_REVIEW_MS = 2000;

/** Draining is judged over at least the first and at most the second of these times. */
const TREND_MS = { least: 200, most: 1000 } as const;

/** A backlog drains at a healthy rate if it will be gone within this many times `max_hold`. */
const HEALTHY_HOLDS = 5;

/** How long a queue at its depth is given to show that it is only a burst. */
const BURST_MS = 500;

/**
 * Decides when a subscription that is behind has to shed. It looks at all the streams together, since a later
 * Group waits for an earlier one however well the link is doing.
 */
export class Backlog {
  readonly #forwarders: ReadonlyMap<unknown, Forwarder>;
  readonly #alarm: Alarm;
  #samples: { readonly at: number; readonly bytes: number }[] = [];

  constructor(clock: Clock, forwarders: ReadonlyMap<unknown, Forwarder>) {
    this.#forwarders = forwarders;
    this.#alarm = new Alarm(clock, () => this.#tick(clock.now()));
  }

  /** A stream has Objects that it cannot send now. */
  watch(now: number): void {
    this.#alarm.set(now + REVIEW_MS);
  }

  /** A new Group has begun, which may make an older one worth giving up. */
  groupBegan(now: number): void {
    if (this.#samples.length > 0) this.#review(now, this.#bytes());
  }

  close(): void {
    this.#alarm.clear();
  }

  #tick(now: number): void {
    const bytes = this.#bytes();
    this.#samples = this.#samples.filter((sample) => bytes > 0 && now - sample.at <= TREND_MS.most);
    if (bytes === 0) return;
    this.#samples.push({ at: now, bytes });
    const urgent = this.#forwarders.values().some((forwarder) => forwarder.hasDeadline);
    this.#alarm.set(now + (urgent ? REVIEW_MS : EVICTION_REVIEW_MS));
    this.#review(now, bytes);
  }

  #bytes(): number {
    return this.#forwarders.values().reduce((sum, forwarder) => sum + forwarder.backlog, 0);
  }

  #review(now: number, bytes: number): void {
    const timeToDrain = this.#timeToDrain(now, bytes);
    for (const forwarder of this.#forwarders.values()) {
      forwarder.expire(now);
      const lag = forwarder.lag(now);
      if (!lag) continue;
      const policy = lag.shapeClass.queue;
      if (policy.overflow === "reset" && lag.age > policy.maxHold) forwarder.overflow();
      if (policy.overflow !== "shed" || timeToDrain <= HEALTHY_HOLDS * policy.maxHold) continue;
      if (lag.age > patience(policy, lag.full, forwarder.superseded)) forwarder.shed(now);
    }
    // What was dropped must not pass for having been sent.
    const dropped = bytes - this.#bytes();
    if (dropped > 0) {
      this.#samples = this.#samples.map((sample) => ({ ...sample, bytes: sample.bytes - dropped }));
    }
  }

  /** How long the backlog would take to go, at the best pace that it has shrunk at lately. */
  #timeToDrain(now: number, bytes: number): number {
    let best = Infinity;
    for (const sample of this.#samples) {
      const [span, drained] = [now - sample.at, sample.bytes - bytes];
      if (span >= TREND_MS.least && drained > 0) best = Math.min(best, bytes / drained * span);
    }
    return best;
  }
}

/** How long a stream's oldest Object may wait when the backlog is not draining. */
function patience({ maxHold }: QueuePolicy, full: boolean, superseded: boolean): number {
  return Math.min(maxHold, full ? BURST_MS : Infinity, superseded ? maxHold / 3 : Infinity);
}
