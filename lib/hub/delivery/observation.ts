import type { ClassStats } from "../../shape/core.ts";
import type { Id } from "../../wire/mod.ts";
import type { DeliveryObserver, DropCause, HoldCause, ObservedObject } from "./observer.ts";

/** A shorter wait is the relay's own work, and no hold. */
const MIN_HOLD_MS = 1;

/** What all the Objects of one flow have in common. */
type FlowFields = Pick<ObservedObject, "kind" | "track" | "alias">;

/** What sets one Object apart from the others of its flow. */
export type ObjectFields = Omit<ObservedObject, keyof FlowFields>;

/** The milliseconds that were spent waiting for each cause. */
type Waits = Partial<Record<HoldCause, number>>;

/** A time during which a flow waited for one cause, or for none. */
interface Period {
  readonly from: number;
  readonly cause?: HoldCause;
  /** The flow's waits up to `from`. */
  readonly before: Waits;
}

/** When an Object that is being sent became due. */
export interface Timing {
  readonly storedAt: number;
  /** Its class's `delay`. */
  readonly delay: number;
  /** When its delay and its jitter were over. */
  readonly dueAt: number;
}

/** The reports to one session's observer. A session that has no observer has none of this. */
export class Observation {
  #observer?: DeliveryObserver;
  /** For each flow that is under way, what lists the Objects that it has queued. */
  readonly #queues = new Map<FlowObservation, () => Iterable<ObjectFields>>();

  constructor(observer: DeliveryObserver) {
    this.#observer = observer;
  }

  /** Absent once the session has ended. */
  get observer(): DeliveryObserver | undefined {
    return this.#observer;
  }

  /** Begins to follow a flow. One that gives `queued` must be forgotten when it ends. */
  follow(fields: FlowFields, since: number, queued?: () => Iterable<ObjectFields>): FlowObservation {
    const flow = new FlowObservation(this, fields, since);
    if (queued) this.#queues.set(flow, queued);
    return flow;
  }

  forget(flow: FlowObservation): void {
    this.#queues.delete(flow);
  }

  /** The session has ended. Its flows are closed in later turns, so what they hold is reported here. */
  end(): void {
    for (const [flow, queued] of this.#queues) {
      for (const object of queued()) flow.dropped(object, "session-ended");
    }
    this.#observer?.ended?.();
    this.#observer = undefined;
  }
}

/** Records what one flow waits for, and reports its Objects that were held or dropped. */
export class FlowObservation {
  readonly #session: Observation;
  readonly #fields: FlowFields;
  readonly #since: number;
  /** Ascending, and reaching back to the last Object that was sent. */
  readonly #periods: Period[];

  /** @param since No Object counts as held before this. */
  constructor(session: Observation, fields: FlowFields, since: number) {
    this.#session = session;
    this.#fields = fields;
    this.#since = since;
    this.#periods = [{ from: since, before: {} }];
  }

  /** From now on the flow waits for this cause, or for none. */
  waits(cause: HoldCause | undefined, now: number): void {
    const last = this.#periods.at(-1)!;
    if (last.cause === cause) return;
    if (last.from === now) this.#periods.pop();
    this.#periods.push({ from: now, cause, before: waitsUpTo(last, now) });
  }

  sent(object: ObjectFields, { storedAt, delay, dueAt }: Timing, now: number): void {
    const arrived = Math.max(storedAt, this.#since);
    const due = Math.min(Math.max(dueAt, arrived), now);
    const delayed = Math.min(Math.max(storedAt + delay, arrived), due);
    const waits = { ...this.#waitsBetween(due, now), delay: delayed - arrived, jitter: due - delayed };
    const [cause, longest] = Object.entries(waits).reduce((a, b) => b[1] > a[1] ? b : a);
    this.waits(undefined, now);
    const heldFor = now - arrived;
    if (longest <= 0 || heldFor < MIN_HOLD_MS) return;
    this.#session.observer?.held({ ...this.#fields, ...object, heldFor, cause: cause as HoldCause });
  }

  dropped(object: ObjectFields, cause: DropCause): void {
    this.#session.observer?.dropped({ ...this.#fields, ...object, cause });
  }

  /** The flow has ended. */
  close(): void {
    this.#session.forget(this);
  }

  /** Forgets the periods that ended before `from`, since the flow's later Objects are due no earlier. */
  #waitsBetween(from: number, to: number): Waits {
    const periods = this.#periods;
    while (periods[1] && periods[1].from <= from) periods.shift();
    const [start, waits] = [waitsUpTo(periods[0]!, from), waitsUpTo(periods.at(-1)!, to)];
    for (const cause of Object.keys(start) as HoldCause[]) waits[cause]! -= start[cause]!;
    return waits;
  }
}

function waitsUpTo({ from, cause, before }: Period, time: number): Waits {
  return cause ? { ...before, [cause]: (before[cause] ?? 0) + Math.max(0, time - from) } : { ...before };
}

/** The fields of an Object for a report. */
export function fieldsOf(
  { group, subgroup, object, size }: { group: Id; subgroup?: Id; object: Id; size: number },
  { className }: ClassStats,
): ObjectFields {
  return { group, subgroup, object, shapeClass: className, bytes: size };
}
