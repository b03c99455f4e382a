import { Alarm } from "../../clock.ts";
import type { SubgroupWriter } from "../../session/mod.ts";
import type { ClassStats, QueuePolicy } from "../../shape/core.ts";
import { isChosen } from "../../shape/profile.ts";
import { ResetCode } from "../../wire/mod.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { Delivery } from "./delivery.ts";
import { LOSS_ORDER } from "./loss_watch.ts";
import { SHED_CODE, TRICKLE_BYTES } from "./shedder.ts";

/** How soon a stream that was overdue, but could not be shed, is looked at again. */
const REVIEW_MS = 100;

/** Up to this many streams are looked through whenever another is added, and more only once they have doubled. */
const FEW = 8;

/** A stream that has had its FIN, with the class of its last Object. */
export interface FinishedStream {
  readonly writer: SubgroupWriter;
  readonly log: SubgroupLog;
  readonly policy: QueuePolicy;
  readonly stats: ClassStats;
  /** When the FIN was written. */
  readonly at: number;
}

/**
 * One subscription's streams whose FIN has been written but not acknowledged. They are reset, with their unsent bytes,
 * when a delivery timeout passes (section 5.2) or when they hold up a newer Group. Only a timeout needs a timer:
 * the newer Group's own Objects prompt the other check.
 */
export class FinishedStreams {
  readonly #delivery: Delivery;
  #alarm?: Alarm;
  #streams: FinishedStream[] = [];
  /** How many streams were left by the last look through them. */
  #kept = 0;
  /** When a stream may first be worth shedding. */
  #shedAt = Infinity;

  constructor(delivery: Delivery) {
    this.#delivery = delivery;
  }

  add(stream: FinishedStream): void {
    if (!stream.writer.undelivered) return;
    if (this.#kept <= FEW || this.#streams.length >= 2 * this.#kept) this.#forgetDelivered();
    this.#streams.push(stream);
    this.#shedAt = Math.min(this.#shedAt, sheddableAt(stream));
    this.#watch(this.#deadline(stream, 0));
  }

  /** Resets the streams of older Groups that the transport has held for longer than their class allows. */
  shed(now: number): void {
    if (now < this.#shedAt) return;
    const { trackLog, params, sender } = this.#delivery;
    this.#shedAt = Infinity;
    if (!this.#forgetDelivered()) return;
    // A stream that left in time is acknowledged only a round trip later.
    const leftBy = now - sender.roundTrip;
    const superseded = ({ group }: SubgroupLog) =>
      group < trackLog.newestGroup && group < params.range.end.group;
    // A stream that has yet to open is left to the session, which ends the subscription if it gets no credit.
    const overdue = this.#streams.filter((stream) =>
      sheddableAt(stream) <= leftBy && superseded(stream.log) && stream.writer.isOpen
    );
    const isTrickle = overdue.reduce((sum, { writer }) => sum + writer.written, 0) <= TRICKLE_BYTES;
    for (const { writer, log, policy, stats } of overdue) {
      if (isTrickle && !isChosen(policy, "maxHold")) continue;
      stats.sheds++;
      writer.abandon(SHED_CODE);
      sender.reportLoss(log, LOSS_ORDER);
    }
    const next = this.#streams.reduce((soonest, each) => Math.min(soonest, sheddableAt(each)), Infinity);
    this.#shedAt = Math.max(next, now + REVIEW_MS);
  }

  /** Resets the streams that have timed out. It is due at once when the subscription's timeouts have changed. */
  expire(): void {
    if (!this.#forgetDelivered()) return;
    const { sendLoop, sender: { roundTrip } } = this.#delivery;
    const now = sendLoop.clock.now();
    let next = Infinity;
    for (const stream of this.#streams) {
      const deadline = this.#deadline(stream, roundTrip);
      if (now < deadline) next = Math.min(next, deadline);
      else {
        stream.stats.timeouts++;
        stream.writer.abandon(ResetCode.DELIVERY_TIMEOUT);
      }
    }
    this.#watch(next);
  }

  /** Lets go of the streams, and with a code resets them. */
  close(code?: number): void {
    this.#alarm?.clear();
    const streams = this.#streams.splice(0);
    if (code !== undefined) { for (const { writer } of streams) writer.abandon(code); }
  }

  /**
   * SUBGROUP_DELIVERY_TIMEOUT runs until all is acknowledged. OBJECT_DELIVERY_TIMEOUT runs only until an Object is
   * sent, and which Objects the transport has sent is not known, so it is counted from the FIN and a round trip is added.
   */
  #deadline({ log, at }: FinishedStream, roundTrip: number): number {
    const { params } = this.#delivery;
    return Math.min(params.subgroupDeadline(log), at + params.objectTimeout(log) + roundTrip);
  }

  #watch(deadline: number): void {
    if (deadline === Infinity) return;
    const { sendLoop } = this.#delivery;
    this.#alarm ??= new Alarm(sendLoop.clock, () => sendLoop.guard(() => this.expire()));
    this.#alarm.set(deadline);
  }

  /** Returns whether any stream is left. */
  #forgetDelivered(): boolean {
    if (this.#streams.length > FEW) this.#delivery.sendLoop.workload.spend(this.#streams.length / FEW);
    this.#streams = this.#streams.filter(({ writer }) => writer.undelivered);
    this.#kept = this.#streams.length;
    return this.#kept > 0;
  }
}

/** `drop-tail` keeps what it has taken, and `reliable` keeps everything. */
function sheddableAt({ policy: { overflow, maxHold }, at }: FinishedStream): number {
  return overflow === "shed" || overflow === "reset" ? at + maxHold : Infinity;
}
