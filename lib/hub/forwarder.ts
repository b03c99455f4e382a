import { Alarm } from "../clock.ts";
import type { StreamOwner, SubgroupWriter, TrackSender } from "../session/mod.ts";
import type { Requester, ShapeClass } from "../shape/mod.ts";
import { contains, type FullName, type Id, type Location, ResetCode } from "../wire/mod.ts";
import { Cursor } from "./cursor.ts";
import type { Entry } from "./entry.ts";
import type { Flow, Outlet } from "./outlet.ts";
import type { SubgroupLog } from "./subgroup_log.ts";
import type { Terms } from "./terms.ts";
import type { TrackLog } from "./track_log.ts";
import { type Unit, UnitQueue } from "./unit_queue.ts";

/** How long the stream of a Subgroup that broke off upstream is held, in case a publisher takes it up again. */
const REPAIR_MS = 5000;

/** MAX_CACHE_DURATION is taken as no less than this, or a value of 0 would stop live delivery too. */
const MIN_CACHE_DURATION_MS = 50;

/** The subscription as its forwarders see it. */
export interface ForwarderHost {
  readonly name: FullName;
  readonly track: TrackLog;
  readonly terms: Terms;
  readonly outlet: Outlet;
  readonly sender: TrackSender;
  /** Whether the track has ended, so that no log will grow. */
  readonly ending: boolean;
  /** A forwarder has Objects that it cannot send now. */
  backlogged(now: number): void;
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

/** Carries one Subgroup to one subscriber: a cursor, a bounded queue behind it, and a stream. */
export class Forwarder implements Flow, StreamOwner {
  readonly requester: Requester;
  readonly publisherPriority: number;
  readonly group: Id;
  readonly subgroup: Id;
  shapeClass!: ShapeClass;
  bytes = 0;
  since = 0;
  readonly #host: ForwarderHost;
  readonly #cursor: Cursor;
  readonly #queue = new UnitQueue();
  readonly #writer: SubgroupWriter;
  readonly #alarm: Alarm;
  readonly #createdAt: number;
  #state: State = "flowing";
  /** Whether the cursor has stopped because the queue is at its depth. */
  #full = false;
  #resumeAt = Infinity;
  #brokenAt = Infinity;

  constructor(host: ForwarderHost, readonly log: SubgroupLog, start: Entry) {
    this.requester = host.terms;
    this.publisherPriority = log.priority;
    this.group = log.group;
    this.subgroup = log.subgroup;
    this.#host = host;
    this.#cursor = new Cursor(log, start);
    this.#writer = host.sender.subgroup(log, this);
    this.#alarm = new Alarm(host.outlet.clock, () => this.wake());
    this.#createdAt = host.outlet.clock.now();
  }

  /** Bytes that it is behind the log, if it means to catch up. */
  get backlog(): number {
    return this.#state === "flowing" && this.#queue.head ? this.#queue.bytes + this.#cursor.unread : 0;
  }

  /** Whether a newer Group has begun. */
  get superseded(): boolean {
    return this.group < this.#host.track.newestGroup;
  }

  /** Whether it waits for the track to move on, and not for its own log or the link. */
  get dormant(): boolean {
    return this.#state === "shed" || this.#brokenAt < Infinity;
  }

  /** How long its oldest Object has waited, and whether its queue is at its depth. */
  lag(now: number): { age: number; full: boolean; shapeClass: ShapeClass } | undefined {
    const head = this.#state === "flowing" ? this.#queue.head : undefined;
    return head && { age: now - head.since, full: this.#full, shapeClass: head.shapeClass };
  }

  wake(): void {
    if (this.#state !== "retired") this.#host.outlet.wake(this);
  }

  /** Applies the delivery timeouts and eviction to a stream that is waiting. */
  expire(now: number): void {
    const { head } = this.#queue;
    if (this.#state === "flowing" && this.#sendableHead(now) !== head) this.wake();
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
    this.#writer.suspend(ResetCode.TOO_FAR_BEHIND);
    this.wake();
  }

  /** Ends its stream for good. */
  abandon(code: number): void {
    if (this.#state === "abandoned" || this.#state === "retired") return;
    this.#state = "abandoned";
    this.#queue.dropWhile(() => true);
    this.#writer.abandon(code);
    this.wake();
  }

  /** Abandons it and lets go of it at once. */
  close(code: number): void {
    this.abandon(code);
    this.#retire(true);
  }

  /** The subscription's terms have changed. */
  revise(): void {
    const { paused } = this.#host.terms;
    const dropped = this.#queue.dropWhile(({ id }) => !this.#wanted({ group: this.group, object: id }));
    if (paused || dropped) this.#writer.suspend(ResetCode.CANCELLED);
    this.#writer.setOrder(this.order());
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
    if (this.#writer.blocked || (this.#writer.needsStream && !this.#host.outlet.mayOpen(this))) {
      this.#host.backlogged(now);
      return false;
    }
    this.shapeClass = head.shapeClass;
    this.bytes = head.size;
    this.since = head.since;
    return true;
  }

  release(): void {
    const { id, afterGap } = this.#queue.head!;
    const { body, first } = this.log.from(id)!;
    if (afterGap) this.#writer.suspend(ResetCode.CANCELLED);
    this.#writer.write(id, body, first);
    this.#queue.deliver();
  }

  held(now: number, at?: number): void {
    if (at !== undefined) this.#alarm.set(at);
    this.#host.backlogged(now);
  }

  order(): number {
    return this.#host.outlet.order(this);
  }

  unblocked(): void {
    if (this.#queue.objects > 0) this.wake();
  }

  stopped(): void {
    this.abandon(ResetCode.CANCELLED);
  }

  stalled(): void {
    this.#host.tooFarBehind("for 10 s the subscriber has taken no data or allowed no stream");
  }

  /** Whether a subscriber that is behind has no reason to come back to this Subgroup. */
  get #outdated(): boolean {
    return this.superseded || (this.log.end !== undefined && !this.#host.track.endsIn(this.log));
  }

  #wanted(location: Location): boolean {
    const { paused, range } = this.#host.terms;
    return !paused && contains(range, location);
  }

  #leaveShed(now: number): void {
    if (this.#outdated) return this.abandon(ResetCode.TOO_FAR_BEHIND);
    if (now < this.#resumeAt && !this.#host.ending) return this.#alarm.set(this.#resumeAt);
    this.#pull(now);
    this.#queue.refresh(now);
    this.#state = "flowing";
  }

  /** Moves Objects from the log into the queue: classify, then admit. */
  #pull(now: number): void {
    const { name, sender, terms, outlet: { scheduler } } = this.#host;
    const [cursor, queue] = [this.#cursor, this.#queue];
    this.#full = false;
    if (cursor.fellOff) this.#lose();
    for (let entry; this.#state !== "retired" && (entry = cursor.peek()); cursor.pass(entry)) {
      this.#brokenAt = Infinity;
      if (!cursor.adjoins(entry)) queue.gap = true;
      if (!this.#wanted(entry)) {
        // A filter that ends inside this Group has had all it asked for, so that is no gap.
        const { end } = terms.range;
        if (entry.group !== end.group || entry.object <= end.object) queue.gap = true;
        continue;
      }
      const { group, subgroup, object, priority, size, exists } = entry;
      const meta = {
        kind: "subgroup",
        track: name,
        alias: sender.alias,
        group,
        subgroup,
        object,
        priority,
      } as const;
      const shapeClass = scheduler.classify(meta);
      const since = Math.max(entry.storedAt + shapeClass.delay, this.#createdAt);
      if (since > now && shapeClass.delay > 0) return this.#alarm.set(since);
      const stats = scheduler.stats.of(shapeClass.name);
      if (!this.#enqueue({ id: object, size, exists, shapeClass, stats, since, afterGap: false }, now)) {
        return;
      }
    }
  }

  /** Returns false when the Object is to stay in the log until the queue has room. */
  #enqueue(unit: Unit, now: number): boolean {
    const queue = this.#queue;
    const { overflow, maxHold } = unit.shapeClass.queue;
    const fits = this.#host.outlet.scheduler.admit(unit.shapeClass, queue, unit.size);
    if (this.#state === "abandoned") queue.refuse(unit);
    else if (this.#state === "shed") {
      queue.push(unit);
      queue.dropBacklog();
    } else if (overflow === "shed" || overflow === "reliable") {
      if (fits) queue.push(unit);
      this.#full = !fits;
      return fits;
    } else if (fits && now - (queue.head?.since ?? now) <= maxHold) queue.push(unit);
    else {
      queue.refuse(unit);
      if (overflow === "reset") this.overflow(unit);
    }
    return true;
  }

  /** Applies the `reset` policy. */
  overflow({ stats }: Unit = this.#queue.head!): void {
    stats.sheds++;
    this.abandon(ResetCode.TOO_FAR_BEHIND);
  }

  /** The head of the queue, once what has expired or timed out is out of the way. */
  #sendableHead(now: number): Unit | undefined {
    const { terms, track } = this.#host;
    const lifetime = Math.max(track.properties.maxCacheDuration, MIN_CACHE_DURATION_MS);
    for (let head; this.#state === "flowing" && (head = this.#queue.head);) {
      const entry = this.log.from(head.id);
      const gone = entry?.object !== head.id || now - entry.at > lifetime;
      if (gone || !this.#wanted(entry)) {
        const lost = head;
        if (gone) this.#lose();
        this.#queue.dropWhile((unit) => unit === lost);
        this.#pull(now);
        continue;
      }
      const deadline = Math.min(
        entry.at + terms.objectTimeout(this.log),
        this.log.endedAt + terms.subgroupTimeout(this.log),
      );
      if (now <= deadline) return head;
      head.stats.timeouts++;
      this.abandon(ResetCode.DELIVERY_TIMEOUT);
    }
    return undefined;
  }

  /** An Object has left the cache before it was sent. */
  #lose(): void {
    const policy = (this.#queue.head ?? this).shapeClass?.queue;
    if (this.#state !== "flowing" || policy?.overflow !== "reliable") return;
    this.#host.tooFarBehind("Objects left the cache before the subscriber took them");
  }

  /** With nothing queued, ends the stream if the log has ended. */
  #idle(now: number): void {
    const { ending, track } = this.#host;
    const end = this.log.end ?? (ending ? "reset" : undefined);
    if (this.#state === "retired" || !end || !this.#cursor.atEnd) return;
    if (this.#state === "abandoned") return this.#retire(true);
    if (end !== "reset" && !this.#queue.gap && !this.#cursor.fellOff) {
      this.#writer.finish();
      return this.#retire(end === "complete" || !this.#writer.mayReopen);
    }
    this.#writer.suspend(ResetCode.CANCELLED);
    if (this.#writer.needsStream) return this.#retire(false);
    this.#brokenAt = Math.min(this.#brokenAt, now);
    const repairable = end === "reset" && !ending && track.endsIn(this.log) &&
      now < this.#brokenAt + REPAIR_MS;
    if (repairable) this.#alarm.set(this.#brokenAt + REPAIR_MS);
    else this.close(ResetCode.CANCELLED);
  }

  #retire(final: boolean): void {
    if (this.#state === "retired") return;
    this.#state = "retired";
    this.#alarm.clear();
    this.#host.outlet.forget(this);
    this.#host.retired(this, final);
  }
}
