import { Alarm } from "../../clock.ts";
import { STALL_MS, type TrackEnd } from "../../session/mod.ts";
import { byPosition, priorityOf } from "../../shape/demand.ts";
import type { Demand, QueuePolicy } from "../../shape/core.ts";
import { isChosen } from "../../shape/profile.ts";
import { DoneCode, ResetCode } from "../../wire/mod.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { Admission } from "./admission.ts";
import type { Delivery } from "./delivery.ts";
import type { QueuedObject } from "./object_queue.ts";
import { Sweep } from "./sweep.ts";
import type { Steps } from "./workload.ts";

/** How often a subscription that is behind is reviewed. A subscription that keeps up is never reviewed. */
const REVIEW_MS = 100;

/** The interval when no policy or timeout can act, so that only eviction is left to notice. */
const EVICTION_REVIEW_MS = 2000;

/** Draining is judged over at least the first and at most the second of these times. */
const TREND_MS = { least: 200, most: 1000 } as const;

/** A backlog drains at a healthy rate if it will be gone within this many times `max_hold`. */
const HEALTHY_HOLDS = 5;

/** How long a queue at its depth is given to show that it is only a burst. */
const BURST_MS = 500;

/** A backlog of up to four packets takes no time to send, so shedding it would buy none. */
export const TRICKLE_BYTES = 4800;

/** The code of a stream that is shed, as too late. TOO_FAR_BEHIND would say that the subscription ends (section 12.5). */
export const SHED_CODE = ResetCode.DELIVERY_TIMEOUT;

/**
 * - `flowing`: sends what it reads.
 * - `shed`: keeps only the newest Object, until a newer Group ends it or it resumes.
 * - `abandoned`: its stream has ended early; it only counts what the subscriber misses.
 * - `retired`: it is done.
 */
export type StreamState = "flowing" | "shed" | "abandoned" | "retired";

/** One Subgroup on its way to the subscriber, and what a Shedder can do to it. */
export interface Sheddable extends Demand {
  readonly state: StreamState;
  readonly log: SubgroupLog;
  readonly admission: Admission;
  /** Bytes that it is behind the log, if it means to catch up. */
  readonly backlog: number;
  /** Applies the delivery timeouts, eviction and the queue's depth. */
  expire(now: number): void;
  /** Drops all but the newest Object, and sends nothing before `resumeAt`. Returns false if nothing was dropped. */
  suspend(now: number, resumeAt: number): boolean;
  /** Ends its stream for good, because the subscriber is behind. */
  forsake(cause: "shed" | "reset"): void;
}

/**
 * Decides what a subscription that is behind gives up: a backlog, a Subgroup, or itself. It looks at all the
 * streams together, since a later Group waits for an earlier one however well the link is doing.
 */
export class Shedder {
  readonly #delivery: Delivery;
  readonly #streams: ReadonlyMap<unknown, Sheddable>;
  readonly #abort: (end: TrackEnd, resetCode: number) => void;
  readonly #alarm: Alarm;
  readonly #reviews: Sweep;
  /** Whether the next review is a regular one, which takes a sample. */
  #sampleDue = false;
  /** How much of an Object's wait is put down to the subscription's own fill. It falls as the subscriber catches up. */
  #excused = 0;
  #samples: { readonly at: number; readonly bytes: number }[] = [];
  #refusingSince = Infinity;
  #closed = false;

  /** @param abort Ends the subscription. */
  constructor(
    delivery: Delivery,
    streams: ReadonlyMap<unknown, Sheddable>,
    abort: (end: TrackEnd, resetCode: number) => void,
  ) {
    const { clock } = delivery.sendLoop;
    this.#delivery = delivery;
    this.#streams = streams;
    this.#abort = abort;
    this.#reviews = new Sweep(delivery.sendLoop, () => this.#review());
    this.#alarm = new Alarm(clock, () => {
      this.#sampleDue = true;
      this.#reviews.request();
    });
  }

  /** Bytes that wait for the subscriber. */
  get backlog(): number {
    return this.#streams.values().reduce((sum, stream) => sum + stream.backlog, 0);
  }

  /** A stream has Objects that it cannot send now. */
  watch(now: number): void {
    if (!this.#closed) this.#alarm.set(now + REVIEW_MS);
  }

  /** A new Group has begun, which may make an older one worth giving up. */
  groupBegan(): void {
    if (this.#samples.length > 0) this.#reviews.request();
  }

  /** Gives up a stream at this Object, because of its class's `reset` policy or because the stream is outdated. */
  drop(stream: Sheddable, { stats, shapeClass }: QueuedObject): void {
    stats.sheds++;
    stream.forsake(shapeClass.queue.overflow === "reset" ? "reset" : "shed");
  }

  /** Whether a subscriber that is behind has no reason to come back to this Subgroup. */
  isOutdated(stream: Sheddable): boolean {
    if (this.#isSuperseded(stream)) return true;
    const { log } = stream;
    const { trackLog } = this.#delivery;
    // A status that ends the track or its last Group may stand in a Subgroup of its own.
    const last = trackLog.endsIn(log) ||
      (trackLog.largest?.group === log.group && log.from(trackLog.largest.object));
    return log.end !== undefined && !last && this.#hasSequel(stream);
  }

  /** An Object has left the cache before it was sent, which under `reliable` ends the subscription. */
  lost({ state, admission }: Sheddable): void {
    const policy = (admission.queue.head ?? admission).shapeClass.queue;
    if (state === "flowing" && policy.overflow === "reliable") {
      this.giveUp("Objects left the cache before the subscriber took them");
    }
  }

  /** A stream was shed while it waited to open. Such streams are too short-lived for the session to notice a stall. */
  streamRefused(): void {
    const now = this.#delivery.sendLoop.clock.now();
    this.#refusingSince = Math.min(this.#refusingSince, now);
    if (!this.#closed && now - this.#refusingSince >= STALL_MS) {
      this.giveUp("for 10 s the subscriber has allowed no stream");
    }
  }

  /** A stream has opened, or has been handed whole to the session, which watches that it opens. */
  streamTaken(): void {
    this.#refusingSince = Infinity;
  }

  /** Ends the subscription with TOO_FAR_BEHIND. */
  giveUp(reason: string): void {
    this.#abort({ code: DoneCode.TOO_FAR_BEHIND, reason }, ResetCode.TOO_FAR_BEHIND);
  }

  close(): void {
    this.#closed = true;
    this.#reviews.close();
    this.#alarm.clear();
  }

  *#review(): Steps {
    const { clock } = this.#delivery.sendLoop;
    const regular = this.#sampleDue;
    this.#sampleDue = false;
    let [bytes, oldest, urgent] = [0, 0, false];
    for (const stream of this.#streams.values()) {
      const { head } = stream.admission.queue;
      const age = head && stream.state === "flowing" ? clock.now() - head.since : 0;
      if (age > this.#excused && this.#isBehindFill(stream)) this.#excused = age;
      oldest = Math.max(oldest, age);
      bytes += stream.backlog;
      urgent ||= this.#hasDeadline(stream);
      yield;
    }
    const now = clock.now();
    this.#excused = Math.min(this.#excused, oldest);
    if (regular) {
      this.#samples = this.#samples.filter((sample) => bytes > 0 && now - sample.at <= TREND_MS.most);
      if (bytes === 0) return;
      this.#samples.push({ at: now, bytes });
      this.#alarm.set(now + (urgent ? REVIEW_MS : EVICTION_REVIEW_MS));
    }
    const backlog = { bytes, timeToDrain: this.#timeToDrain(now, bytes) };
    let dropped = 0;
    for (const stream of this.#streams.values()) {
      const before = stream.backlog;
      this.#judge(stream, clock.now(), backlog);
      dropped += before - stream.backlog;
      yield;
    }
    // What was dropped must not pass for having been sent.
    if (dropped > 0) {
      this.#delivery.onEase?.();
      this.#samples = this.#samples.map((sample) => ({ ...sample, bytes: sample.bytes - dropped }));
    }
  }

  #judge(
    stream: Sheddable,
    now: number,
    { bytes, timeToDrain }: { bytes: number; timeToDrain: number },
  ): void {
    stream.expire(now);
    const { queue: { head }, full } = stream.admission;
    if (stream.state !== "flowing" || !head) return;
    const [policy, age] = [head.shapeClass.queue, now - head.since - this.#excused];
    if (policy.overflow === "reset" && age > policy.maxHold) this.drop(stream, head);
    if (policy.overflow !== "shed" || timeToDrain <= HEALTHY_HOLDS * policy.maxHold) return;
    if (bytes <= TRICKLE_BYTES && !full && !isChosen(policy, "maxHold")) return;
    if (age <= patience(policy, full, this.#isSuperseded(stream))) return;
    if (this.isOutdated(stream)) this.drop(stream, head);
    else if (stream.suspend(now, now + resumeAfter(policy, stream.log))) head.stats.sheds++;
  }

  /** Whether one of the subscription's fills has Objects to send, and goes before the stream (section 5.1.2). */
  #isBehindFill(stream: Sheddable): boolean {
    const { fills, params } = this.#delivery;
    return fills.values().some((fill) =>
      fill.sending &&
      (priorityOf(fill) - priorityOf(stream) || byPosition(fill, stream, params.descending)) < 0
    );
  }

  /** Whether an Object waits that its overflow policy, a timeout or MAX_CACHE_DURATION could drop. */
  #hasDeadline({ log, admission: { queue: { head } } }: Sheddable): boolean {
    const { params, trackLog } = this.#delivery;
    if (!head || head.shapeClass.queue.overflow !== "reliable") return head !== undefined;
    return Math.min(params.objectTimeout(log), params.subgroupTimeout(log), trackLog.lifetime) < Infinity;
  }

  /** Whether the subscriber has a newer Group to go on with. */
  #isSuperseded(stream: Sheddable): boolean {
    return stream.log.group < this.#delivery.trackLog.newestGroup && this.#hasSequel(stream);
  }

  /** Whether what the track has moved on to is for this subscriber now: not past its filter, nor still delayed. */
  #hasSequel({ log, admission }: Sheddable): boolean {
    return log.group < this.#delivery.params.range.end.group && admission.delayed === 0;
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

/** How long a shed stream waits for the next Group. Small Objects are of use without those before them. */
function resumeAfter(policy: QueuePolicy, log: SubgroupLog): number {
  return log.hasSmallObjects && !isChosen(policy, "resumeAfter") ? 0 : policy.resumeAfter;
}

/** How long a stream's oldest Object may wait when the backlog is not draining. */
function patience({ maxHold }: QueuePolicy, full: boolean, superseded: boolean): number {
  return Math.min(maxHold, full ? BURST_MS : Infinity, superseded ? maxHold / 3 : Infinity);
}
