import { Alarm } from "../../clock.ts";
import { STALL_MS, type StreamOwner, type SubgroupWriter } from "../../session/mod.ts";
import type { ClassStats } from "../../shape/core.ts";
import { ResetCode } from "../../wire/mod.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { SendLoop } from "./send_loop.ts";
import type { SubscriptionParams } from "./subscription_params.ts";

/**
 * How long the subscriber's application is given to read what its transport has received. A player waits for a stream's
 * end before it moves on, so the time is short unless every Object counts.
 */
const READING_MS = { live: 20, reliable: 1000 } as const;

/**
 * So many of a subscription's streams are kept ahead of those that continue their Subgroups. While more than these
 * wait, all have the shorter time to be read, or they would use up the stream credit.
 */
const FEW = 8;

/** What is needed of the subscription. */
interface Delivery {
  readonly sendLoop: SendLoop;
  readonly params: SubscriptionParams;
  readonly startsOver: boolean;
}

/** A stream that cannot go on. */
export interface Interrupted {
  readonly writer: SubgroupWriter;
  readonly owner: StreamOwner & { readonly log: SubgroupLog };
  readonly stats: ClassStats;
  readonly code: number;
  /** Whether it has the last Objects of a Subgroup in a reliable class. */
  readonly patient: boolean;
}

interface Waiting extends Interrupted {
  readonly since: number;
  /** When the peer's transport was known to have all its bytes. */
  receivedAt: number;
}

/**
 * One subscription's streams that must be reset because their next Object is left out (section 11.3.2). A reset
 * takes with it whatever the subscriber has not read, so each waits until its Objects have arrived.
 */
export class LateResets {
  readonly #delivery: Delivery;
  readonly #drained: () => void;
  readonly #alarm: Alarm;
  /** Oldest first. */
  #streams: Waiting[] = [];
  /** When the next receipt may be asked for. Never, while one is awaited. */
  #askAt = 0;

  /** @param drained Called whenever the last stream that waits has been reset. */
  constructor(delivery: Delivery, drained: () => void) {
    const { sendLoop } = delivery;
    this.#delivery = delivery;
    this.#drained = drained;
    this.#alarm = new Alarm(sendLoop.clock, () => sendLoop.guard(() => this.#review()));
  }

  get size(): number {
    return this.#streams.length;
  }

  /** Takes over a writer's stream. The owner goes on with a new writer. */
  add(interrupted: Interrupted): void {
    const { owner } = interrupted;
    const now = this.#delivery.sendLoop.clock.now();
    this.#streams.push({ ...interrupted, since: now, receivedAt: Infinity });
    // The streams of one Subgroup have one send order, so a small Object could overtake a large one before it.
    let order = owner.order();
    for (const stream of this.#streams.slice(-FEW).reverse()) {
      if (stream.owner === owner) stream.writer.setOrder(++order);
    }
    // The transport takes what has just been written only after this flush.
    this.#alarm.set(Math.min(this.#delivery.params.subgroupDeadline(owner.log), Math.max(now, this.#askAt)));
  }

  /** A timeout has changed or begun to run, or the track starts over. */
  reconsider(): void {
    if (this.size > 0) this.#alarm.set(this.#delivery.sendLoop.clock.now());
  }

  /** Resets every stream at once. */
  close(code: number): void {
    this.#alarm.clear();
    for (const { writer } of this.#streams.splice(0)) writer.abandon(code);
  }

  /** Resets the streams that are due, and asks after the others. */
  #review(): void {
    if (this.size === 0) return;
    const now = this.#delivery.sendLoop.clock.now();
    const hasTime = this.size <= FEW && !this.#delivery.startsOver;
    let next = Infinity;
    this.#streams = this.#streams.filter((stream) => {
      const readAt = stream.receivedAt + READING_MS[stream.patient && hasTime ? "reliable" : "live"];
      const due = Math.min(readAt, this.#delivery.params.subgroupDeadline(stream.owner.log));
      if (now < due) next = Math.min(next, due);
      else if (due === readAt) stream.writer.abandon(stream.code);
      else {
        stream.stats.timeouts++;
        stream.writer.abandon(ResetCode.DELIVERY_TIMEOUT);
      }
      return now < due;
    });
    this.#alarm.set(next);
    if (this.size === 0) this.#drained();
    else if (this.#streams.some(({ receivedAt }) => receivedAt === Infinity)) this.#askReceipt(now);
  }

  /** A receipt covers the streams whose every byte is with the transport, and those that have stalled. */
  #askReceipt(now: number): void {
    if (now < this.#askAt) return this.#alarm.set(this.#askAt);
    const { sendLoop } = this.#delivery;
    const covered = this.#streams.filter(({ writer, since, receivedAt }) =>
      receivedAt === Infinity && (writer.isHandedOver || since < now - STALL_MS)
    );
    this.#askAt = Infinity;
    sendLoop.afterReceipt(() => {
      const at = sendLoop.clock.now();
      for (const stream of covered) stream.receivedAt = at;
      this.#askAt = at + READING_MS.live;
      if (this.size > 0) this.#alarm.set(this.#askAt);
    });
  }
}
