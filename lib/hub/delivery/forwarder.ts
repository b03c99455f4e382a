import { Alarm } from "../../clock.ts";
import type { StreamEnd, StreamOwner, SubgroupWriter } from "../../session/mod.ts";
import type { Requester, ShapeClass } from "../../shape/core.ts";
import { add, type Id, ResetCode } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { Admission } from "./admission.ts";
import { awaitsProof, isWhole, mayGoOn } from "./cut_subgroups.ts";
import type { Delivery } from "./delivery.ts";
import type { FinishedStreams } from "./finished_streams.ts";
import { Freshness } from "./freshness.ts";
import { REPAIR_MS } from "./loss_watch.ts";
import type { ObjectQueue, QueuedObject } from "./object_queue.ts";
import type { FlowObservation } from "./observation.ts";
import type { DropCause } from "./observer.ts";
import { observeQueue, queuedFields, timingOf } from "./queue_reports.ts";
import type { Flow } from "./send_loop.ts";
import { SHED_CODE, type Sheddable, type Shedder, type StreamState } from "./shedder.ts";

/** The memory of a forwarder, with its admission, its writer and its stream. */
const FORWARDER_BYTES = 2048;

/** What a forwarder is made from. */
export interface ForwarderParts {
  readonly shedder: Shedder;
  /** Takes the stream after its FIN. Absent where the transport cannot reset. */
  readonly finished?: FinishedStreams;
  readonly log: SubgroupLog;
  /** The first Object to send. */
  readonly start: CachedObject;
  /** Whether the subscriber has joined a Subgroup that was under way. */
  readonly late: boolean;
  /** The forwarders that are `dormant`. Each enters itself. */
  readonly dormant: Set<Forwarder>;
  /** Called when the forwarder is done, with whether its Subgroup must not be opened again. */
  done(final: boolean): void;
}

/** Carries one Subgroup to one subscriber: it empties the queue that its Admission fills into a stream. */
export class Forwarder implements Flow, StreamOwner, Sheddable {
  readonly requester: Requester;
  readonly publisherPriority: number;
  readonly group: Id;
  readonly subgroup: Id;
  shapeClass!: ShapeClass;
  bytes = 0;
  since = 0;
  state: StreamState = "flowing";
  readonly log: SubgroupLog;
  readonly admission: Admission;
  readonly observation?: FlowObservation;
  readonly #delivery: Delivery;
  readonly #shedder: Shedder;
  readonly #finished?: FinishedStreams;
  readonly #done: (final: boolean) => void;
  readonly #dormant: Set<Forwarder>;
  readonly #queue: ObjectQueue;
  readonly #freshness: Freshness;
  #writer: SubgroupWriter;
  readonly #alarm: Alarm;
  /** Whether its stream has yet to take its first Object. */
  #opening = false;
  /** The last Object that was written. */
  #sent: Id = -1;
  #resumeAt = Infinity;
  /** When the log was found to have ended before the Subgroup did. */
  #brokenAt = Infinity;
  /** Whether all has been written, and the stream's end waits for the Group to end or for the stream to open. */
  #parked = false;
  /** The revision of the subscription's parameters that it has applied. */
  #revision: number;

  constructor(delivery: Delivery, { shedder, finished, log, start, late, dormant, done }: ForwarderParts) {
    this.requester = delivery.params;
    this.publisherPriority = log.priority;
    this.group = log.group;
    this.subgroup = log.subgroup;
    this.log = log;
    this.#delivery = delivery;
    this.#shedder = shedder;
    this.#finished = finished;
    this.#done = done;
    this.#dormant = dormant;
    this.#revision = delivery.params.revision;
    delivery.sendLoop.workload.hold(FORWARDER_BYTES);
    this.#freshness = new Freshness(delivery, log, late);
    this.admission = new Admission(delivery, { log, start, flow: this });
    this.#queue = this.admission.queue;
    this.#writer = delivery.sender.subgroup(log, this);
    this.#alarm = new Alarm(delivery.sendLoop.clock, () => this.wake());
    this.observation = observeQueue(delivery, log, this.#queue);
  }

  get backlog(): number {
    return this.state === "flowing" && this.#queue.head ? this.admission.backlog : 0;
  }

  get needsStream(): boolean {
    return this.#writer.needsStream;
  }

  /** True while this forwarder waits for a newer Group or to end its stream, rather than for data or bandwidth. */
  get dormant(): boolean {
    return this.state === "shed" || this.#brokenAt < Infinity || this.#parked;
  }

  /** How long its oldest Object has waited. */
  delay(now: number): number {
    return this.state === "flowing" ? now - (this.#queue.head?.since ?? now) : 0;
  }

  wake(): void {
    if (this.state !== "retired") this.#delivery.sendLoop.wake(this);
  }

  expire(now: number): void {
    const { head } = this.#queue;
    if (this.state !== "flowing") return;
    if (this.#sendableHead(now) !== head) this.wake();
    else this.#discardExcess(now);
  }

  suspend(now: number, resumeAt: number): boolean {
    const oldest = this.#queue.head;
    this.state = "shed";
    this.#queue.dropBacklog();
    this.#pull(now);
    // The track's last Object stays, however old.
    if (this.#queue.head === oldest) {
      this.state = "flowing";
      return false;
    }
    this.#resumeAt = resumeAt;
    this.observation?.waits("shed", now);
    this.#dormant.add(this);
    const refused = this.#unopened;
    this.#writer.suspend(SHED_CODE);
    this.wake();
    if (refused) this.#shedder.streamRefused();
    return true;
  }

  abandon(code: number, cause: DropCause): void {
    if (this.state === "abandoned" || this.state === "retired") return;
    this.state = "abandoned";
    this.admission.abandonedFor = cause;
    this.#queue.dropWhile(cause, () => true);
    const refused = this.#unopened;
    this.#writer.abandon(code);
    this.wake();
    if (refused) this.#shedder.streamRefused();
  }

  forsake(cause: "shed" | "reset"): void {
    if (this.state === "abandoned" || this.state === "retired") return;
    this.#delivery.sender.reportLoss(this.log, this.order());
    // A reset would waste the part of the last Object that has been sent, so a small rest is let through first.
    if (cause === "shed" && !this.#writer.blocked && this.#delivery.sendLoop.hasNearlySent) {
      this.#interrupt(SHED_CODE);
    }
    this.abandon(SHED_CODE, cause);
  }

  /** Ends its stream, and leaves the costlier rest to `close`. */
  endStream(code: number): void {
    this.#writer.abandon(code);
  }

  /** Abandons it and lets go of it at once. */
  close(code: number): void {
    this.abandon(code, "subscription-ended");
    this.#retire(true);
  }

  /** Applies any change in the subscription's parameters. */
  revise(): void {
    const { params } = this.#delivery;
    if (this.#revision === params.revision) return;
    this.#revision = params.revision;
    this.admission.refilter();
    const dropped = this.#queue.dropWhile(
      "filtered",
      ({ id }) => !params.wants({ group: this.group, object: id }),
    );
    if (params.paused || dropped) this.#writer.suspend(ResetCode.CANCELLED);
    this.#writer.setOrder(this.order());
  }

  /** The session's profile has been swapped. */
  reclassify(now: number): void {
    this.admission.reclassify(now);
    this.wake();
  }

  prepare(now: number): boolean {
    const { stoppedWith, params, sendLoop } = this.#delivery;
    this.#delivery.onEase?.();
    // The end or the update of a subscription reaches its forwarders in turns, and may not have come to this one.
    if (stoppedWith !== undefined) this.close(stoppedWith);
    if (this.state === "retired") return false;
    if (this.#revision !== params.revision) {
      if (!sendLoop.workload.allows(this, 1)) return false;
      this.revise();
    }
    this.#parked = false;
    this.#finished?.shed(now);
    if (this.state === "shed") this.#leaveShed(now);
    this.#pull(now);
    const head = this.state === "flowing" ? this.#sendableHead(now) : undefined;
    if (!head) {
      if (this.#queue.objects === 0) this.#idle(now);
      return false;
    }
    if (this.#writer.blocked) {
      this.observation?.waits(this.#unopened ? "stream-credit" : "flow-control", now);
      this.#shedder.watch(now);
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
    const head = this.#queue.head!;
    const { id, afterGap, afterLoss } = head;
    const { body, first, storedAt } = this.log.from(id)!;
    this.#delivery.sendLoop.meter.transit.add(now - storedAt);
    if (afterGap || afterLoss || this.#writer.lacksProperties(body)) this.#interrupt();
    this.#opening ||= this.#writer.needsStream;
    this.#freshness.began();
    this.#sent = id;
    this.#queue.deliver();
    this.observation?.sent(queuedFields(this.log, head), timingOf(head, storedAt), now);
    this.#writer.write(id, body, first);
  }

  held(now: number, at?: number): void {
    if (at !== undefined) this.#alarm.set(at);
    this.#shedder.watch(now);
    this.#discardExcess(now);
  }

  order(): number {
    return this.#delivery.sendLoop.order(this);
  }

  urgency(): number {
    return this.#delivery.sendLoop.scheduler.urgency(this);
  }

  displaced(): void {
    if (this.state !== "retired") {
      this.#shedder.giveUp("the subscriber allows too few streams for its tracks");
    }
  }

  unblocked(): void {
    this.#opening = false;
    this.#shedder.streamTaken();
    if (this.#queue.objects > 0 || this.dormant) this.wake();
  }

  stopped(): void {
    this.abandon(ResetCode.CANCELLED, "stopped");
  }

  stalled(): void {
    this.#shedder.giveUp("for 10 s the subscriber has taken no data or allowed no stream");
  }

  get #unopened(): boolean {
    return this.#opening && this.#writer.blocked;
  }

  /** The stream cannot go on to the Subgroup's next Object. Those that it has been given must still arrive. */
  #interrupt(code: number = ResetCode.CANCELLED, patient = false): void {
    const { sendLoop, sender } = this.#delivery;
    if (!sendLoop.resets || this.#writer.needsStream) return this.#writer.suspend(code);
    this.#delivery.lateResets.add({
      writer: this.#writer,
      owner: this,
      stats: this.admission.stats,
      code,
      patient,
    });
    this.#writer = sender.subgroup(this.log, this);
  }

  #leaveShed(now: number): void {
    if (this.#shedder.isOutdated(this)) return this.forsake("shed");
    if (now < this.#resumeAt && !this.#delivery.ending) return this.#alarm.set(this.#resumeAt);
    this.#pull(now);
    if (this.admission.deferred) return;
    this.#queue.refresh(now);
    this.state = "flowing";
  }

  #pull(now: number, stuck = false): void {
    const admission = this.admission;
    if (admission.cursor.fellOff) this.#shedder.lost(this);
    if (this.state === "retired") return;
    if (this.#brokenAt < Infinity && admission.cursor.peek()) this.#brokenAt = Infinity;
    const excess = admission.pull(now, stuck && this.state === "flowing" ? "stuck" : this.state);
    if (excess) this.#shedder.drop(this, excess);
    else this.#alarm.set(admission.dueAt);
  }

  /** The head of the queue cannot go now, so `drop-tail` and `reset` act on what did not fit behind it. */
  #discardExcess(now: number): void {
    if (this.admission.undecided) this.#pull(now, true);
  }

  /** The head of the queue, once what has expired or timed out is out of the way. */
  #sendableHead(now: number): QueuedObject | undefined {
    for (let head; this.state === "flowing" && (head = this.#queue.head);) {
      const entry = this.log.from(head.id);
      if (entry?.object !== head.id) {
        this.#skip(head, "evicted", now);
        continue;
      }
      const cause = this.#freshness.reasonToSkip(entry, now);
      if (cause) {
        this.#skip(head, cause, now);
        continue;
      }
      if (!this.#writer.carries(entry.body)) {
        this.abandon(ResetCode.CANCELLED, "unsendable");
        if (this.#reliable) this.#delivery.lose(`a stream of Group ${this.group} cannot carry Properties`);
        break;
      }
      if (now <= this.#freshness.deadline(entry)) return head;
      head.stats.timeouts++;
      this.abandon(ResetCode.DELIVERY_TIMEOUT, "timeout");
    }
    return undefined;
  }

  #skip(head: QueuedObject, cause: DropCause, now: number): void {
    if (cause === "evicted") this.#shedder.lost(this);
    this.#queue.dropWhile(cause, (queued) => queued === head);
    this.#pull(now);
  }

  get #reliable(): boolean {
    return this.admission.shapeClass.queue.overflow === "reliable";
  }

  /** Whether a filter has left out the Subgroup's last Objects. */
  get #isTrimmed(): boolean {
    return this.log.evictedThrough > this.#sent || (this.log.from(add(this.#sent, 1))?.exists ?? false);
  }

  /** With nothing queued, ends the stream if the log has ended. */
  #idle(now: number): void {
    const { ending, trackLog, sendLoop: { resets } } = this.#delivery;
    const { cursor } = this.admission;
    const end = this.log.end ?? (ending ? "reset" : undefined);
    if (this.state === "retired" || !end || !cursor.atEnd) return;
    if (this.state === "abandoned") return this.#retire(true);
    // Only a Sluice relay can be sent a FIN that proves nothing. To any other peer a FIN is final.
    const unproven = end === "cut" && !this.#writer.mayReopen &&
      !(resets && isWhole(this.#delivery, this.log));
    if (unproven && (resets ? awaitsProof : mayGoOn)(this.#delivery, this.log)) {
      // Nothing could follow a FIN, so the stream stays open until the Group is over.
      return this.#park(now);
    }
    const breaksOff = end === "reset" || this.#queue.gap || this.#queue.hole || cursor.fellOff;
    // To interrupt a stream that has yet to open would lose the Objects that it has been given.
    if ((breaksOff || this.#queue.loss) && this.#unopened) return this.#park(now);
    if (!breaksOff) {
      if (this.#unopened) this.#shedder.streamTaken();
      if (this.#queue.loss) this.#loseTail();
      else if (resets && (unproven || this.#isTrimmed)) this.#interrupt(ResetCode.CANCELLED, this.#reliable);
      this.#finish(now, end);
      return this.#retire(end === "complete" || !this.#writer.mayReopen);
    }
    const broken = end === "reset" && !ending;
    this.#brokenAt = Math.min(this.#brokenAt, now);
    this.#dormant.add(this);
    // While a link is being mended the stream is left as it is, so that relays further on notice nothing.
    if (broken && now < trackLog.awaitedUntil) return this.#alarm.set(trackLog.awaitedUntil);
    // PUBLISH_DONE waits for a late reset, and must come at once when a track starts over.
    if (this.#delivery.startsOver && !this.log.loss) this.#writer.suspend(ResetCode.CANCELLED);
    else this.#interrupt();
    if (this.#writer.needsStream) return this.#retire(false);
    const deadline = this.#brokenAt + REPAIR_MS;
    const mendable = trackLog.shared || (!this.log.loss && (this.#reliable || trackLog.endsIn(this.log)));
    if (broken && mendable && now < deadline) this.#alarm.set(deadline);
    else this.close(ResetCode.CANCELLED);
  }

  /** Puts off the stream's end until it is woken, or a delivery timeout passes. */
  #park(now: number): void {
    const { params, sendLoop } = this.#delivery;
    // A stream that has not opened can be withdrawn on any transport.
    const unsent = this.#unopened && !this.#writer.isOpen && this.log.from(this.#sent);
    const resetAt = sendLoop.resets ? params.subgroupDeadline(this.log) : Infinity;
    const deadline = unsent ? this.#freshness.deadline(unsent) : resetAt;
    if (now >= deadline) {
      this.admission.stats.timeouts++;
      return this.abandon(ResetCode.DELIVERY_TIMEOUT, "timeout");
    }
    this.#alarm.set(deadline);
    this.#parked = true;
    this.#dormant.add(this);
  }

  #finish(now: number, end: StreamEnd): void {
    const writer = this.#writer;
    const { shapeClass, stats } = this.admission;
    if (end === "cut") writer.cut();
    else writer.finish();
    this.#finished?.add({ writer, log: this.log, policy: shapeClass.queue, stats, at: now });
  }

  /** The Subgroup's last Object was lost, which no later Object will show. */
  #loseTail(): void {
    this.#interrupt();
    this.#delivery.sender.reportLoss(this.log, this.order());
  }

  #retire(final: boolean): void {
    if (this.state === "retired") return;
    this.state = "retired";
    this.#alarm.clear();
    this.#dormant.delete(this);
    this.observation?.close();
    this.#delivery.sendLoop.workload.hold(-FORWARDER_BYTES);
    this.#delivery.sendLoop.forget(this);
    this.#done(final);
  }
}
