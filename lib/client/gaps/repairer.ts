import {
  compare,
  contains,
  LAST,
  type Location,
  type MoqObject,
  predecessor,
  type Range,
  Status,
} from "../../wire/mod.ts";
import { bisect, type Hole } from "./coverage.ts";
import { DeliveryError } from "../delivery_error.ts";
import { describeGap } from "./gap.ts";
import type { History } from "./history.ts";
import type { Ledger } from "./ledger.ts";
import type { Remedy } from "./remedy.ts";

/** How many bytes may wait behind a hole. Holding streams back could block the repair, so more are fetched later. */
const MAX_HELD = 64 * 2 ** 20;

/** What an Object counts as besides its bytes, so that empty ones are bounded too. */
const OBJECT_BYTES = 256;

/** How many holes that were passed over are remembered, in case an Object turns up in one. */
const MAX_PASSED = 64;

/** Where a {@linkcode Repairer} puts the Objects, in order. */
export interface Recipient {
  /** The priority of its FETCHes. */
  readonly priority?: number;
  deliver(object: MoqObject): void;
  /** While the application is behind, a promise for when it has caught up. */
  busy(): Promise<void> | undefined;
  fail(error: DeliveryError): void;
}

/** Delivers Objects in the order of their Locations, and fills the holes between them by FETCH. */
export class Repairer implements Remedy {
  readonly patience = 100;
  readonly #ledger: Ledger;
  readonly #history: History;
  readonly #recipient: Recipient;
  /** Ascending. */
  readonly #held: MoqObject[] = [];
  readonly #passed: Range[] = [];
  #heldBytes = 0;
  #last?: Location;

  constructor(ledger: Ledger, history: History, recipient: Recipient) {
    this.#ledger = ledger;
    this.#history = history;
    this.#recipient = recipient;
  }

  take(object: MoqObject): void {
    const { coverage } = this.#ledger;
    if (object.body.status === Status.NORMAL) {
      if (coverage.has(object)) return this.#checkLate(object);
      if (this.#heldBytes > MAX_HELD && compare(object, coverage.next) > 0) return;
      this.#held.splice(bisect(this.#held, (held) => compare(held, object) > 0), 0, object);
      this.#heldBytes += object.body.frame.length + OBJECT_BYTES;
    }
    this.#ledger.record(object);
  }

  advanced(): void {
    const { next } = this.#ledger.coverage;
    for (const object of this.#held.splice(0, bisect(this.#held, (held) => compare(held, next) >= 0))) {
      this.#heldBytes -= object.body.frame.length + OBJECT_BYTES;
      this.#last = { group: object.group, object: object.object };
      this.#recipient.deliver(object);
    }
  }

  async resolve(hole: Hole): Promise<void> {
    const ledger = this.#ledger;
    let unanswered = false;
    for await (
      const { start, end, found, unknown, ...stretch } of this.#history.read(hole, this.#recipient.priority)
    ) {
      unanswered ||= !!stretch.unanswered;
      if (unknown) continue;
      if (found) {
        // The empty Locations come first, so that the Object is next in line and has room whatever is held.
        ledger.cover({ start, end: predecessor(end) });
        this.take(found);
      } else ledger.cover({ start, end });
      this.advanced();
      await this.#recipient.busy();
    }
    // Whatever is left of a hole that has shrunk is asked for again.
    const rest = ledger.coverage.hole ?? { ...hole, start: ledger.coverage.next, end: LAST };
    if (compare(rest.start, hole.start) !== 0 || compare(rest.end, hole.end) !== 0 || ledger.paused) return;
    const lost = ledger.suspect(hole) ?? (await this.#isEmpty(hole, unanswered) ? undefined : hole);
    if (lost) {
      const gap = { start: lost.start, end: lost.end, certain: false };
      throw new DeliveryError(`${describeGap(gap)} cannot be had`, gap);
    }
    if (this.#passed.push(hole) > MAX_PASSED) this.#passed.shift();
    ledger.settle(hole);
  }

  /** Whether a hole that the relay cannot account for, and that shows no sign of a loss, is safe to pass over. */
  async #isEmpty(hole: Hole, unanswered: boolean): Promise<boolean> {
    // An open-ended FETCH is accepted only if the track goes beyond its start.
    if (compare(hole.end, LAST) === 0) return unanswered;
    // A cache drops its oldest first, so one that has the Object before the hole has dropped nothing in the hole.
    return !this.#last || await this.#history.has(this.#last, this.#recipient.priority);
  }

  #checkLate({ group, object }: Location): void {
    const start = { group, object };
    if (!this.#passed.some((range) => contains(range, start))) return;
    const gap = { start, end: start, certain: true };
    this.#recipient.fail(
      new DeliveryError(`${describeGap(gap)} came too late to be delivered in order`, gap),
    );
  }
}
