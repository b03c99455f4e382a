import { Alarm } from "../../clock.ts";
import type { StreamOwner, SubgroupWriter } from "../../session/mod.ts";
import type { Requester, ShapeClass } from "../../shape/mod.ts";
import { type Id, ResetCode } from "../../wire/mod.ts";
import { Admission } from "./admission.ts";
import type { Delivery } from "./delivery.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { Flow } from "./send_loop.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { ObjectQueue, QueuedObject } from "./object_queue.ts";

/** How long the stream of a Subgroup that broke off upstream is held, in case a publisher takes it up again. */
const REPAIR_MS = 5000;

/** The subscription as its forwarders see it. */
export interface ForwarderHost extends Delivery {
  /** Whether the track has ended, so that no log will grow. */
  readonly ending: boolean;
  /** A forwarder has Objects that it cannot send now. */
  backlogged(now: number): void;
  /** A stream was given up before the subscriber let it begin. */
  streamRefused(): void;
  /** A stream has begun, or has been left whole to the session, which sees to it that it does. */
  streamTaken(): void;
  /** The subscriber cannot be given what it asked for. */
  tooFarBehind(reason: string): void;
  /** A forwarder is done. `final` when its Subgroup must not be opened again. */
  retired(forwarder: Forwarder, final: boolean): void;
}

/**
 * - `flowing`: sends what it reads.
 * - `shed`: keeps only the newest Object, until a newer Group ends it or it resumes.
 * - `abandoned`: its stream has ended early; it only counts what the subscriber misses.
 */
type State = "flowing" | "shed" | "abandoned" | "retired";

/** Carries one Subgroup to one subscriber: it empties the queue that its Admission fills into a stream. */
export class Forwarder implements Flow, StreamOwner {
  readonly requester: Requester;
  readonly publisherPriority: number;
  readonly group: Id;
  readonly subgroup: Id;
  shapeClass!: ShapeClass;
  bytes = 0;
  since = 0;
  readonly #host: ForwarderHost;
  readonly #admission: Admission;
  readonly #queue: ObjectQueue;
  readonly #writer: SubgroupWriter;
  readonly #alarm: Alarm;
  #state: State = "flowing";
  /** Whether its stream has yet to take its first Object. */
  #opening = false;
  #resumeAt = Infinity;
  #brokenAt = Infinity;

  constructor(host: ForwarderHost, readonly log: SubgroupLog, start: CachedObject) {
    this.requester = host.params;
    this.publisherPriority = log.priority;
    this.group = log.group;
    this.subgroup = log.subgroup;
    this.#host = host;
    this.#admission = new Admission(host, log, start);
    this.#queue = this.#admission.queue;
    this.#writer = host.sender.subgroup(log, this);
    this.#alarm = new Alarm(host.sendLoop.clock, () => this.wake());
  }

  /** Bytes that it is behind the log, if it means to catch up. */
  get backlog(): number {
    return this.#state === "flowing" && this.#queue.head ? this.#admission.backlog : 0;
  }

  get needsStream(): boolean {
    return this.#writer.needsStream;
  }

  /** Whether the subscriber has a newer Group to go on with. */
  get superseded(): boolean {
    return this.group < this.#host.trackLog.newestGroup && this.#hasSequel;
  }

  /** Whether it waits for the track to move on, and not for its own log or the link. */
  get dormant(): boolean {
    return this.#state === "shed" || this.#brokenAt < Infinity;
  }

  /** Whether an Object waits that its overflow policy, a timeout or MAX_CACHE_DURATION could drop. */
  get hasDeadline(): boolean {
    const { params, trackLog } = this.#host;
    const { head } = this.#queue;
    if (!head || head.shapeClass.queue.overflow !== "reliable") return head !== undefined;
    return Math.min(params.objectTimeout(this.log), params.subgroupTimeout(this.log), trackLog.lifetime) <
      Infinity;
  }

  /** How long its oldest Object has waited, and whether its queue is at its depth. */
  lag(now: number): { age: number; full: boolean; shapeClass: ShapeClass } | undefined {
    const head = this.#state === "flowing" ? this.#queue.head : undefined;
    return head && { age: now - head.since, full: this.#admission.full, shapeClass: head.shapeClass };
  }

  wake(): void {
    if (this.#state !== "retired") this.#host.sendLoop.wake(this);
  }

  /** Applies the delivery timeouts, eviction and the queue's depth to a stream that is waiting. */
  expire(now: number): void {
    const { head } = this.#queue;
    if (this.#state !== "flowing") return;
    if (this.#sendableHead(now) !== head) this.wake();
    else this.#discardExcess(now);
  }

  /** Drops the backlog and returns to live. The track's last Object stays, however old. */
  shed(now: number): void {
    const { stats, shapeClass } = this.#queue.head!;
    if (this.#outdated) {
      stats.sheds++;
      return this.abandon(ResetCode.TOO_FAR_BEHIND);
    }
    const oldest = this.#queue.head;
    this.#state = "shed";
    this.#queue.dropBacklog();
    this.#pull(now);
    if (this.#queue.head === oldest) return void (this.#state = "flowing");
    stats.sheds++;
    this.#resumeAt = now + shapeClass.queue.resumeAfter;
    const refused = this.#unopened;
    this.#writer.suspend(ResetCode.TOO_FAR_BEHIND);
    this.wake();
    if (refused) this.#host.streamRefused();
  }

  /** Ends its stream for good. */
  abandon(code: number): void {
    if (this.#state === "abandoned" || this.#state === "retired") return;
    this.#state = "abandoned";
    this.#queue.dropWhile(() => true);
    const refused = this.#unopened;
    this.#writer.abandon(code);
    this.wake();
    if (refused) this.#host.streamRefused();
  }

  /** Abandons it and lets go of it at once. */
  close(code: number): void {
    this.abandon(code);
    this.#retire(true);
  }

  /** The subscription's terms have changed. */
  revise(): void {
    const { params } = this.#host;
    this.#queue.sift(({ id }) => {
      const entry = this.log.from(id);
      return entry?.object !== id || params.rangeFilters.passes(entry);
    });
    const dropped = this.#queue.dropWhile(({ id }) => !params.wants({ group: this.group, object: id }));
    if (params.paused || dropped) this.#writer.suspend(ResetCode.CANCELLED);
    this.#writer.setOrder(this.order());
    this.wake();
  }

  /** The session's profile has been swapped. */
  reclassify(now: number): void {
    this.#admission.reclassify(now);
    this.wake();
  }

  prepare(now: number): boolean {
    if (this.#state === "shed") this.#leaveShed(now);
    this.#pull(now);
    const head = this.#state === "flowing" ? this.#sendableHead(now) : undefined;
    if (!head) {
      if (this.#queue.objects === 0) this.#idle(now);
      return false;
    }
    if (this.#writer.blocked || (this.#writer.needsStream && !this.#host.sendLoop.mayOpen(this))) {
      this.#host.backlogged(now);
      // A stream mostly opens within the turn. If it does not, `expire` applies the depth.
      if (!this.#unopened) this.#discardExcess(now);
      return false;
    }
    this.shapeClass = head.shapeClass;
    this.bytes = head.size;
    this.since = head.since;
    return true;
  }

  release(now: number): void {
    const { id, afterGap } = this.#queue.head!;
    const { body, first, storedAt } = this.log.from(id)!;
    this.#host.sendLoop.meter.transit.add(now - storedAt);
    if (afterGap) this.#writer.suspend(ResetCode.CANCELLED);
    this.#opening ||= this.#writer.needsStream;
    this.#writer.write(id, body, first);
    this.#queue.deliver();
  }

  held(now: number, at?: number): void {
    if (at !== undefined) this.#alarm.set(at);
    this.#host.backlogged(now);
    this.#discardExcess(now);
  }

  order(): number {
    return this.#host.sendLoop.order(this);
  }

  unblocked(): void {
    this.#opening = false;
    this.#host.streamTaken();
    if (this.#queue.objects > 0) this.wake();
  }

  stopped(): void {
    this.abandon(ResetCode.CANCELLED);
  }

  stalled(): void {
    this.#host.tooFarBehind("for 10 s the subscriber has taken no data or allowed no stream");
  }

  get #unopened(): boolean {
    return this.#opening && this.#writer.blocked;
  }

  /** Whether what the track has moved on to is for this subscriber now: not past its filter, nor still delayed. */
  get #hasSequel(): boolean {
    return this.group < this.#host.params.range.end.group && this.#admission.delayed === 0;
  }

  /** Whether a subscriber that is behind has no reason to come back to this Subgroup. */
  get #outdated(): boolean {
    if (this.superseded) return true;
    const { log, group } = this;
    const { trackLog } = this.#host;
    // A status that ends the track or its last Group may stand in a Subgroup of its own.
    const last = trackLog.endsIn(log) ||
      (trackLog.largest?.group === group && log.from(trackLog.largest.object));
    return log.end !== undefined && !last && this.#hasSequel;
  }

  #leaveShed(now: number): void {
    if (this.#outdated) return this.abandon(ResetCode.TOO_FAR_BEHIND);
    if (now < this.#resumeAt && !this.#host.ending) return this.#alarm.set(this.#resumeAt);
    this.#pull(now);
    this.#queue.refresh(now);
    this.#state = "flowing";
  }

  #pull(now: number, stuck = false): void {
    const admission = this.#admission;
    if (admission.cursor.fellOff) this.#lose();
    if (this.#state === "retired") return;
    if (this.#brokenAt < Infinity && admission.cursor.peek()) this.#brokenAt = Infinity;
    const excess = admission.pull(now, stuck && this.#state === "flowing" ? "stuck" : this.#state);
    if (excess) this.overflow(excess);
    else this.#alarm.set(admission.dueAt);
  }

  /** The head of the queue cannot go now, so `drop-tail` and `reset` act on what did not fit behind it. */
  #discardExcess(now: number): void {
    if (this.#admission.undecided) this.#pull(now, true);
  }

  /** Applies the `reset` policy. */
  overflow({ stats }: QueuedObject = this.#queue.head!): void {
    stats.sheds++;
    this.abandon(ResetCode.TOO_FAR_BEHIND);
  }

  /** The head of the queue, once what has expired or timed out is out of the way. */
  #sendableHead(now: number): QueuedObject | undefined {
    const { params } = this.#host;
    for (let head; this.#state === "flowing" && (head = this.#queue.head);) {
      const entry = this.log.from(head.id);
      const gone = entry?.object !== head.id || now - entry.at > this.#host.trackLog.lifetime;
      if (gone || !params.wants(entry)) {
        const lost = head;
        if (gone) this.#lose();
        this.#queue.dropWhile((queued) => queued === lost);
        this.#pull(now);
        continue;
      }
      const deadline = Math.min(
        entry.at + params.objectTimeout(this.log),
        this.log.endedAt + params.subgroupTimeout(this.log),
      );
      if (now <= deadline) return head;
      head.stats.timeouts++;
      this.abandon(ResetCode.DELIVERY_TIMEOUT);
    }
    return undefined;
  }

  /** An Object has left the cache before it was sent. */
  #lose(): void {
    const policy = (this.#queue.head ?? this.#admission).shapeClass.queue;
    if (this.#state !== "flowing" || policy.overflow !== "reliable") return;
    this.#host.tooFarBehind("Objects left the cache before the subscriber took them");
  }

  /** With nothing queued, ends the stream if the log has ended. */
  #idle(now: number): void {
    const { ending, trackLog } = this.#host;
    const { cursor } = this.#admission;
    const end = this.log.end ?? (ending ? "reset" : undefined);
    if (this.#state === "retired" || !end || !cursor.atEnd) return;
    if (this.#state === "abandoned") return this.#retire(true);
    if (end !== "reset" && !this.#queue.gap && !cursor.fellOff) {
      if (this.#unopened) this.#host.streamTaken();
      this.#writer.finish();
      return this.#retire(end === "complete" || !this.#writer.mayReopen);
    }
    const broken = end === "reset" && !ending;
    this.#brokenAt = Math.min(this.#brokenAt, now);
    // While a link is being mended the stream is left as it is, so that relays further on notice nothing.
    if (broken && now < trackLog.awaitedUntil) return this.#alarm.set(trackLog.awaitedUntil);
    this.#writer.suspend(ResetCode.CANCELLED);
    if (this.#writer.needsStream) return this.#retire(false);
    const deadline = this.#brokenAt + REPAIR_MS;
    if (broken && (trackLog.shared || trackLog.endsIn(this.log)) && now < deadline) this.#alarm.set(deadline);
    else this.close(ResetCode.CANCELLED);
  }

  #retire(final: boolean): void {
    if (this.#state === "retired") return;
    this.#state = "retired";
    this.#alarm.clear();
    this.#host.sendLoop.forget(this);
    this.#host.retired(this, final);
  }
}
