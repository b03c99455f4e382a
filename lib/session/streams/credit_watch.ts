import { Alarm } from "../../clock.ts";
import type { Context } from "../context.ts";
import { STALL_MS } from "../watchdog.ts";
import type { Liveness } from "./liveness.ts";
import type { OutStream, StreamOwner } from "./out_stream.ts";

/** How often streams that wait for credit are reviewed. */
const REVIEW_MS = 250;

/** How long a stream waits for credit that may be on its way, before an open stream is ended for it. */
const PATIENCE_MS = 500;

/** For how many reviews a stream that has ended is taken to hold its credit still. */
const RETURN_REVIEWS = 4;

/** Fewer open streams than this are not blamed for a lack of credit, unless even fewer streams have ever ended. */
const MANY_STREAMS = 32;

/** quinn returns credit only once more than an eighth of its limit is free. */
const CREDIT_BATCH = 1 / 7;

/** A data stream's claim on the peer's stream credit. */
export interface StreamClaim {
  readonly stream: OutStream;
  readonly owner?: StreamOwner;
  /** When the stream was asked for. */
  readonly since: number;
  order: number;
  urgency: number;
}

/** Hears that stream credit has run out. */
export interface CreditListener {
  /** Streams that stay open hold all the credit. Called at each review while other streams wait. */
  usedUp(): void;
  /** There is no credit for streams of this urgency or less: none has opened for 10 s, or one has been displaced. */
  refused(urgency: number): void;
}

/**
 * Notices that streams which stay open have used up the peer's limit, and ends the least urgent for streams that are
 * more urgent. The transport does not tell the limit, so a slow link, whose credit is held by streams that have
 * ended, is told apart by counting those, and a silent link by asking the peer.
 */
export class CreditWatch {
  readonly #context: Context;
  readonly #waiting: () => readonly StreamClaim[];
  readonly #listener: () => CreditListener | undefined;
  readonly #open = new Set<StreamClaim>();
  readonly #alarm: Alarm;
  readonly #liveness: Liveness;
  #ended = 0;
  /** How many streams had ended at each of the last reviews, oldest first. */
  readonly #endedBefore: number[] = [];
  /** The urgency of the last stream in line, and since when no stream of that urgency or less has opened. */
  #unserved?: { urgency: number; readonly since: number };
  /** How many streams have been displaced since a stream last opened. */
  #displaced = 0;
  #reviewing = false;
  #warned = false;

  /** @param waiting Gives the streams that wait, the most urgent first. */
  constructor(
    context: Context,
    waiting: () => readonly StreamClaim[],
    listener: () => CreditListener | undefined,
    liveness: Liveness,
  ) {
    this.#liveness = liveness;
    this.#context = context;
    this.#waiting = waiting;
    this.#listener = listener;
    this.#alarm = new Alarm(context.clock, () => context.guard(() => this.#review(context.clock.now())));
    context.onClose(() => this.#alarm.clear());
  }

  /** A stream has begun to wait. */
  start(): void {
    if (this.#reviewing || this.#context.closed) return;
    this.#reviewing = true;
    this.#endedBefore.push(this.#ended);
    this.#alarm.set(this.#context.clock.now() + REVIEW_MS);
  }

  opened(claim: StreamClaim): void {
    this.#open.add(claim);
    this.#displaced = 0;
    if (this.#unserved && claim.urgency <= this.#unserved.urgency) this.#unserved = undefined;
  }

  ended(claim: StreamClaim): void {
    if (this.#open.delete(claim)) this.#ended++;
  }

  #review(now: number): void {
    this.#reviewing = false;
    const waiting = [...this.#waiting()];
    if (waiting.length === 0) {
      this.#unserved = undefined;
      this.#endedBefore.length = 0;
      return;
    }
    this.start();
    if (this.#endedBefore.length > RETURN_REVIEWS + 1) this.#endedBefore.shift();
    const returning = Math.max(this.#ended - this.#endedBefore[0]!, Math.min(this.#ended, MANY_STREAMS));
    if (this.#open.size > returning) this.#usedUp(waiting, now);

    const { urgency, since } = waiting.at(-1)!;
    this.#unserved ??= { urgency, since: Math.max(since, now - REVIEW_MS) };
    this.#unserved.urgency = urgency;
    if (now + REVIEW_MS - this.#unserved.since <= STALL_MS) return;
    this.#unserved = undefined;
    this.#listener()?.refused(urgency);
  }

  #usedUp(waiting: readonly StreamClaim[], now: number): void {
    const aliveAt = this.#liveness.aliveAt(now);
    if (waiting.some(({ since }) => since > aliveAt)) this.#liveness.ask(now);
    const late = waiting.filter(({ since }) => now - since >= PATIENCE_MS);
    if (late.length > 0) this.#listener()?.usedUp();
    // During an outage no credit returns, however few streams are open.
    const overdue = late.filter(({ since }) => since <= aliveAt);
    if (overdue.length === 0) return;
    if (!this.#warned) {
      this.#context.log.warn(
        "the peer allows no more streams than the {open} that are open: each open Subgroup needs one, so the least urgent subscriptions will end",
        { open: this.#open.size },
      );
    }
    this.#warned = true;
    const victims = this.#victimsFor(overdue);
    if (victims.length === 0) return;
    this.#displaced += victims.length;
    // A stream that is no more urgent than a victim would otherwise take the credit at the first chance, and keep it.
    const { urgency } = victims.at(-1)!;
    this.#listener()?.refused(urgency);
    for (const claim of [...waiting.filter((each) => each.urgency <= urgency), ...victims]) {
      claim.owner?.displaced?.();
    }
  }

  /** The open streams to end, the least urgent first: one for each overdue stream, and more if that brought no credit. */
  #victimsFor(overdue: readonly StreamClaim[]): StreamClaim[] {
    const displaced = this.#displaced;
    const batch = Math.ceil((this.#open.size + displaced) * CREDIT_BATCH) + 1;
    // If ending a whole batch has brought no credit, then ending more streams will bring none either.
    if (displaced >= batch) return [];
    const open = [...this.#open].filter(({ stream, owner }) => !stream.ended && owner?.displaced);
    for (const claim of open) claim.urgency = claim.owner!.urgency?.() ?? claim.urgency;
    // Among equals the newest stream goes, so that what has been served longest goes on.
    open.reverse().sort((a, b) => a.urgency - b.urgency);
    if (displaced === 0) {
      // Streams that have been written to their end give their credit back at once, and so can share one.
      const brief = overdue.find(({ stream }) => stream.ended);
      const claimants = overdue.filter((claim) => claim === brief || !claim.stream.ended);
      return open.filter(({ urgency }, index) => urgency < (claimants[index]?.urgency ?? -Infinity));
    }
    return open.slice(0, Math.min(3 * displaced, batch - displaced))
      .filter(({ urgency }) => urgency < overdue[0]!.urgency);
  }
}
