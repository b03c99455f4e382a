import type { ClassStats, ShapeClass } from "../../shape/core.ts";
import { add, type Id, type MoqObject, Status } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { Cursor } from "./cursor.ts";
import type { Delivery } from "./delivery.ts";
import { ObjectQueue, type QueuedObject } from "./object_queue.ts";
import type { DropCause } from "./observer.ts";
import type { Deferred } from "./workload.ts";

/**
 * How the stream behind a queue is doing, which decides what becomes of an arrival.
 * - `flowing`: what does not fit stays in the log, since the queue may empty in this very turn.
 * - `stuck`: the head of the queue cannot go now, so what does not fit meets its class's `overflow`.
 * - `shed`: only the newest Object is kept.
 * - `abandoned`: nothing is kept, and what the subscriber misses is only counted.
 */
export type Outlook = "flowing" | "stuck" | "shed" | "abandoned";

/** The class of an Object on one of a subscription's subgroup streams. */
export function classOf({ name, sender, sendLoop }: Delivery, entry: Omit<MoqObject, "body">): ShapeClass {
  const { group, subgroup, object, priority } = entry;
  const { alias } = sender;
  return sendLoop.scheduler.classify({
    kind: "subgroup",
    track: name,
    alias,
    group,
    subgroup,
    object,
    priority,
  });
}

/** Fills one stream's queue from a Subgroup's log: filter, classify, delay, lose, then admit. */
export class Admission {
  readonly cursor: Cursor;
  readonly queue: ObjectQueue;
  /** The class of the last Object that was classified, which is assumed for Objects that have not been read yet. */
  shapeClass!: ShapeClass;
  /** That class's figures. */
  stats!: ClassStats;
  /** Whether the cursor has stopped because the queue takes no more. */
  full = false;
  /** Whether the cursor has stopped until the session's next turn. */
  deferred = false;
  /** When the class's delay lets the cursor go on, if that is what stopped it. */
  dueAt = Infinity;
  /** Why the stream was abandoned, once it has been. */
  abandonedFor: DropCause = "subscription-ended";
  readonly #delivery: Delivery;
  readonly #log: SubgroupLog;
  readonly #flow: Deferred;
  /** The Object that did not fit, while `full`. */
  #waiting?: QueuedObject;
  /** No Object counts as having waited since before this. */
  #epoch: number;
  /** When the last Object that had jitter was due. */
  #jitteredTo = -Infinity;
  /** Objects below this are known to have served their delay. */
  #ripe: Id;

  /** @param flow Is woken when the cursor may go on after it was deferred. */
  constructor(
    delivery: Delivery,
    { log, start, flow }: { log: SubgroupLog; start: CachedObject; flow: Deferred },
  ) {
    this.queue = new ObjectQueue(delivery.sendLoop.workload);
    this.#flow = flow;
    this.cursor = new Cursor(log, start);
    this.#delivery = delivery;
    this.#assume(classOf(delivery, start));
    this.#log = log;
    this.#epoch = delivery.sendLoop.clock.now();
    this.#ripe = start.object;
  }

  /** Whether an arrival waits to learn if the stream is stuck, in which case it is discarded. */
  get undecided(): boolean {
    return this.full && discards(this.shapeClass);
  }

  /** Bytes that could have been sent by now and have not. */
  get backlog(): number {
    return this.queue.bytes + Math.max(0, this.cursor.unread - this.delayed);
  }

  /** Bytes at the end of the log that the class's delay and jitter may still hold back. */
  get delayed(): number {
    const delay = this.shapeClass.delay + (this.shapeClass.jitter ?? 0);
    if (delay === 0) return 0;
    const storedBy = this.#delivery.sendLoop.clock.now() - delay;
    for (let entry; (entry = this.#log.from(this.#ripe)); this.#ripe = add(entry.object, 1)) {
      if (entry.storedAt > storedBy) return this.#log.bytes - entry.offset;
      // The strides double, so that a long log is not walked.
      for (let stride = 1, far; (far = this.#log.from(add(entry.object, stride))); stride *= 2) {
        if (far.storedAt > storedBy) break;
        entry = far;
      }
    }
    return 0;
  }

  /** Moves Objects from the log into the queue. Stops at one that calls for the `reset` policy, and returns it. */
  pull(now: number, outlook: Outlook): QueuedObject | undefined {
    const { name, params, sendLoop: { scheduler, workload } } = this.#delivery;
    const { cursor, queue } = this;
    if (!this.#delivery.sendLoop.isOpen) return undefined;
    // An Object that has been found not to fit is not filtered and charged again while there is no room for it.
    if (this.full && outlook === "flowing" && this.#waiting && !this.#fits(this.#waiting, now)) {
      return undefined;
    }
    this.full = this.deferred = false;
    this.dueAt = Infinity;
    for (let entry; (entry = cursor.peek()); cursor.pass(entry)) {
      // The live edge is free, so that a subscriber that keeps up is never deferred.
      const steps = params.rangeFilters.steps(entry) || Number(entry !== this.#log.newest);
      if (steps > 0 && !workload.allows(this.#flow, steps)) {
        this.deferred = true;
        break;
      }
      if (!cursor.adjoins(entry)) {
        if (cursor.fellOff) queue.gap = true;
        else queue.hole = true;
      }
      if (entry.implied && this.#log.endsGroup && this.#delivery.sender.passesEndOfGroupBit) continue;
      if (!params.wants(entry)) {
        // A filter that ends inside this Group has had all it asked for, so that is no gap.
        const { end } = params.range;
        if (entry.group !== end.group || entry.object <= end.object) queue.gap = true;
        continue;
      }
      // What a Range Filter leaves out is no gap either (section 11.3.2).
      if (!params.rangeFilters.passes(entry)) continue;
      if (scheduler.classifiesEachObject) this.#assume(classOf(this.#delivery, entry));
      const { shapeClass } = this;
      const delay = shapeClass.jitter ? scheduler.chance.delay(shapeClass, name, entry) : shapeClass.delay;
      // To wait behind an Object with more jitter is no sign of congestion, so that time is not counted.
      const since = Math.max(entry.storedAt + delay, this.#epoch, this.#jitteredTo);
      if (since > now && delay > 0 && outlook !== "abandoned") {
        this.dueAt = since;
        break;
      }
      if (shapeClass.jitter && since <= now) this.#jitteredTo = since;
      const { object: id, size, exists } = entry;
      const queued = {
        id,
        size,
        exists,
        shapeClass,
        stats: this.stats,
        since,
        afterGap: false,
        afterLoss: false,
        share: undefined,
      };
      if (outlook === "abandoned") queue.refuse(queued, this.abandonedFor);
      else if (this.#loses(entry)) queue.lose(queued);
      else if (outlook === "shed") {
        queue.push(queued, entry.body.frame);
        queue.dropBacklog();
      } else if (this.#fits(queued, now)) queue.push(queued, entry.body.frame);
      else if (outlook === "flowing" || !discards(shapeClass)) {
        this.full = true;
        this.#waiting = queued;
        break;
      } else if (shapeClass.queue.overflow === "reset") return queued;
      else queue.refuse(queued, "overflow");
    }
    return undefined;
  }

  /** The profile has been swapped. The time that Objects waited under the old one is not held against them. */
  reclassify(now: number): void {
    const { group, subgroup, priority } = this.#log;
    const classify = (object: Id) => classOf(this.#delivery, { group, subgroup, object, priority });
    this.#waiting = undefined;
    this.queue.reclassify(classify);
    this.queue.refresh(this.#epoch = now);
    this.#assume(classify(this.cursor.peek()?.object ?? this.#ripe));
  }

  /** The filters have changed, so what they no longer pass is dropped. */
  refilter(): void {
    const { params: { rangeFilters }, sendLoop: { workload } } = this.#delivery;
    this.#waiting = undefined;
    if (rangeFilters.isOpen) return;
    this.queue.sift(({ id }) => {
      const entry = this.#log.from(id);
      if (entry?.object !== id) return true;
      workload.spend(rangeFilters.steps(entry));
      return rangeFilters.passes(entry);
    });
  }

  /**
   * A status is no Object, and is not lost. But where a stream can only end with FIN, an End of Group after a lost
   * Object would present the Group as complete, so it is left out too.
   */
  #loses(entry: CachedObject): boolean {
    if (!this.shapeClass.loss && !this.queue.loss) return false;
    const { name, sender, sendLoop } = this.#delivery;
    if (entry.exists) return sendLoop.scheduler.chance.loses(this.shapeClass, name, entry);
    return this.queue.loss && entry.body.status === Status.END_OF_GROUP && !sendLoop.resets &&
      !sender.toRelay;
  }

  #assume(shapeClass: ShapeClass): void {
    this.shapeClass = shapeClass;
    this.stats = this.#delivery.sendLoop.scheduler.stats.of(shapeClass.name);
  }

  #fits({ shapeClass, size }: QueuedObject, now: number): boolean {
    const { queue } = this;
    return this.#delivery.sendLoop.scheduler.admit(shapeClass, queue, size) &&
      !(discards(shapeClass) && now - (queue.head?.since ?? now) > shapeClass.queue.maxHold);
  }
}

/** Whether an Object that does not fit is lost, rather than left in the log. */
function discards({ queue: { overflow } }: ShapeClass): boolean {
  return overflow === "drop-tail" || overflow === "reset";
}
