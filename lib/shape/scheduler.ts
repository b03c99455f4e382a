import { Bucket } from "./bucket.ts";
import { Chance } from "./chance.ts";
import { DatagramAllowance } from "./datagram_allowance.ts";
import { DATAGRAM, type Demand, urgencyOf } from "./demand.ts";
import { Gate } from "./gate.ts";
import { Line, type Place } from "./line.ts";
import { match, type ObjectMeta, type OptionalField } from "./matcher.ts";
import type { ShapeClass, ShapeProfile } from "./profile.ts";
import { ShapeStats, type Tally } from "./stats.ts";

/** The name of the class of Objects that match no other class. */
export const DEFAULT_CLASS = "(default)";

/** How much of a timer's lateness is credited. Otherwise Objects larger than the burst would fall short of the rate. */
const MAX_LATENESS_MS = 20;

/** Objects of one packet may overdraw a full window by this much, so that audio does not wait for a receipt. */
const OVERDRAFT = { object: 1200, total: 16 * 1024 } as const;

/** Something about a profile that its author would want to know. Each is reported once. */
export type ShapeReport =
  | { readonly kind: "unmatchable"; readonly shapeClass: string; readonly field: OptionalField }
  | { readonly kind: "unshaped"; readonly shapeClass: string };

/** When an Object may go: now, at a time, or once a Gate opens. */
export type Verdict =
  | { readonly when: "now" }
  | { readonly when: "later"; readonly at: number }
  | { readonly when: "starved"; readonly gate: Gate };

/** How to build a {@linkcode Scheduler}. */
export interface SchedulerOptions {
  /** The time at which its buckets are full and their steps begin. */
  readonly now?: number;
  /** Told of each {@linkcode ShapeReport}. */
  readonly report?: (report: ShapeReport) => void;
}

const NOW: Verdict = { when: "now" };

interface Waiter {
  readonly line: Line;
  place: Place;
  gate?: Gate;
  /** The time at which the stream was told to ask again. */
  promised?: number;
}

/**
 * One session's shaper. It says which class an Object is, whether it fits its queue and when it may go.
 * It reads no clock and holds no Objects.
 *
 * @example
 * ```ts
 * import { parseProfile, Scheduler } from "@sluice/moqt";
 *
 * const scheduler = new Scheduler(parseProfile(""));
 * const track = { namespace: ["film"], name: "video" };
 * const shapeClass = scheduler.classify({ kind: "subgroup", track, group: 0, object: 0, priority: 128 });
 * const requester = { priority: 128, descending: false };
 * const demand = { requester, shapeClass, bytes: 1200, since: 0, publisherPriority: 128, group: 0, subgroup: 0 };
 * console.log(scheduler.acquire(demand, 0).when); // "now"
 * ```
 */
export class Scheduler {
  /** The tallies of each class, which the caller keeps up to date. */
  readonly stats: ShapeStats = new ShapeStats();
  /** Stands in for the seed of a profile that has none. */
  readonly #ownSeed = Math.floor(Math.random() * 2 ** 53);
  #chance!: Chance;
  #profile!: ShapeProfile;
  #default!: ShapeClass;
  #lines: Line[] = [];
  readonly #lineOf = new Map<ShapeClass, Line>();
  #allowances = new Map<string | undefined, DatagramAllowance>();
  /** An entry is cleared and not deleted, since a map that keeps changing size makes garbage for every Object. */
  readonly #waiters = new WeakMap<Demand, Waiter | undefined>();
  readonly #report?: (report: ShapeReport) => void;
  readonly #reported = new Set<string>();
  #room = Infinity;
  #streamBar = -Infinity;
  /** How many streams have a demand. */
  #demands = 0;
  #perObject = false;
  /** The time of the last `acquire`. A rival stream that could send then still can, until it sends or withdraws. */
  #askedAt = -Infinity;

  /** Begins with full buckets and no demands. */
  constructor(profile: ShapeProfile, { now = 0, report }: SchedulerOptions = {}) {
    this.#report = report;
    this.reshape(profile, now);
  }

  /** The profile that is in effect. */
  get profile(): ShapeProfile {
    return this.#profile;
  }

  /**
   * The random choices of the profile's `loss` and `jitter`.
   * @internal
   * @ignore
   */
  get chance(): Chance {
    return this.#chance;
  }

  /** Whether a bucket or the window could hold an Object back. */
  get limits(): boolean {
    return this.#room < Infinity || this.#profile.buckets.length > 0;
  }

  /**
   * How many streams have a demand.
   * @internal
   * @ignore
   */
  get waiting(): number {
    return this.#demands;
  }

  /**
   * The demands that are passed over for lack of stream credit.
   * @internal
   * @ignore
   */
  get barred(): Demand[] {
    return this.#lines.flatMap((line) => line.demands).filter((demand) => this.#isBarred(demand));
  }

  /** Whether the Objects of one subgroup stream can differ in their class. */
  get classifiesEachObject(): boolean {
    return this.#perObject;
  }

  /**
   * Takes up another profile, whose buckets are full at `now`. Every demand is withdrawn and its Gate opened.
   * Returns those demands, which must be classified anew before they are made again.
   */
  reshape(profile: ShapeProfile, now: number): Demand[] {
    const fallback = { name: DEFAULT_CLASS, rank: 0, weight: 1, delay: 0, queue: profile.queue };
    const byBucket = Map.groupBy<string | undefined, ShapeClass>(
      [...profile.classes, fallback],
      (each) => each.bucket,
    );
    const lines = [...byBucket].map(([name, classes]) => {
      const spec = profile.buckets.find((bucket) => bucket.name === name);
      if (name !== undefined && !spec) throw new RangeError(`the profile has no bucket named ${name}`);
      return new Line(profile.discipline, classes, spec && new Bucket(spec, now));
    });
    const waiting = this.#lines.flatMap((line) => line.demands);
    const gates = waiting.map((demand) => this.#waiters.get(demand)!.gate);
    for (const demand of waiting) this.#waiters.set(demand, undefined);
    this.#demands = 0;
    this.#perObject = profile.classes.some(({ match }) => match?.object || match?.every);
    this.#profile = profile;
    this.#chance = new Chance(profile.seed ?? this.#ownSeed);
    this.#default = fallback;
    this.#lines = lines;
    this.#allowances = new Map(profile.buckets.map((spec) => [spec.name, new DatagramAllowance(spec, now)]));
    for (const line of lines) line.streamBar = this.#streamBar;
    this.#lineOf.clear();
    for (const line of lines) for (const shapeClass of line.classes) this.#lineOf.set(shapeClass, line);
    this.#reported.clear();
    for (const gate of gates) gate?.open();
    return waiting;
  }

  /** The first class that matches, or else the default class. */
  classify(meta: ObjectMeta): ShapeClass {
    let found = this.#default;
    for (const shapeClass of this.#profile.classes) {
      const result = shapeClass.match ? match(shapeClass.match, meta) : true;
      if (result === true) {
        found = shapeClass;
        break;
      }
      if (result) this.#reportOnce({ kind: "unmatchable", shapeClass: shapeClass.name, field: result });
    }
    if (found.bucket === undefined && this.#profile.buckets.length > 0) {
      this.#reportOnce({ kind: "unshaped", shapeClass: found.name });
    }
    return found;
  }

  /** Whether an Object of `bytes` fits a stream's queue. An empty queue takes any size, so large Objects can pass. */
  admit({ queue }: ShapeClass, queued: Readonly<Tally>, bytes: number): boolean {
    return queued.objects === 0 ||
      (queued.objects < queue.maxObjects && queued.bytes + bytes <= queue.maxBytes);
  }

  /** Records the Object that a stream would send next. The stream competes from now on, until it withdraws. */
  demand(demand: Demand): void {
    const line = this.#lineOf.get(demand.shapeClass)!;
    const waiter = this.#waiters.get(demand);
    if (waiter?.line === line) waiter.place = line.put(demand, waiter.place);
    else {
      if (waiter) waiter.line.remove(waiter.place);
      else this.#demands++;
      this.#waiters.set(demand, { line, place: line.put(demand), gate: waiter?.gate });
    }
    this.#wake();
  }

  /** A stream has nothing to send, is blocked by its peer or has ended. */
  withdraw(demand: Demand): void {
    const waiter = this.#demands > 0 && this.#waiters.get(demand);
    if (!waiter) return;
    this.#demands--;
    this.#waiters.set(demand, undefined);
    waiter.line.remove(waiter.place);
    this.#wake();
  }

  /**
   * Decides whether a stream may send its Object, and records its demand if it has to wait. A verdict of "now"
   * has charged for the Object, and the stream must then ask for its next Object or withdraw.
   */
  acquire(demand: Demand, now: number): Verdict {
    if (this.#demands === 0 && this.#passAlone(demand, now)) return NOW;
    this.demand(demand);
    const waiter = this.#waiters.get(demand)!;
    const { line, promised } = waiter;
    this.#askedAt = now;
    waiter.gate = waiter.promised = undefined;
    if (line.head !== demand || !this.#fitsWindow(demand)) return starve(waiter);
    const at = line.bucket?.readyAt(demand.bytes) ?? now;
    if (at > now) return { when: "later", at: waiter.promised = at };
    if (this.#hasRival(demand, line, now)) return starve(waiter);

    line.bucket?.take(demand.bytes, Math.max(at, Math.min(promised ?? now, now), now - MAX_LATENESS_MS));
    line.served(waiter.place);
    this.#room -= demand.bytes;
    this.#wake();
    return NOW;
  }

  /**
   * Why a demand that has just been starved may not go.
   * @internal
   * @ignore
   */
  starvedOf(demand: Demand): "stream-credit" | "window" | "priority" {
    if (this.#isBarred(demand)) return "stream-credit";
    return this.#fitsWindow(demand) ? "priority" : "window";
  }

  /** Sets how many more bytes the session's window takes. A full window starves streams as a rival does. */
  setWindow(room: number): void {
    this.#room = room;
    this.#wake();
  }

  /**
   * Starves the demands that need a stream, unless their urgency is above `bar`. Other demands go past them.
   * @internal
   * @ignore
   */
  setStreamBar(bar: number): void {
    this.#streamBar = bar;
    for (const line of this.#lines) line.streamBar = bar;
    this.#wake();
  }

  /**
   * The first of the demands that go next, one for each bucket, which passes the test.
   * @internal
   * @ignore
   */
  findHead(test: (demand: Demand) => boolean | undefined): Demand | undefined {
    if (this.#demands === 0) return undefined;
    for (const { head } of this.#lines) if (head && test(head)) return head;
    return undefined;
  }

  /**
   * A demand's class and priorities as one number. Higher goes first.
   * @internal
   * @ignore
   */
  urgency(demand: Demand): number {
    return urgencyOf(demand, this.#profile.discipline);
  }

  /**
   * Counts a datagram, once. Returns whether it is worth waiting for: the datagrams that are at least as urgent keep
   * to the bucket's rate, and no more urgent stream waits ahead of it.
   * @internal
   * @ignore
   */
  admitDatagram(demand: Demand, now: number): boolean {
    const urgency = this.urgency(demand);
    const { head } = this.#lineOf.get(demand.shapeClass)!;
    if (head && head.subgroup !== DATAGRAM && this.urgency(head) > urgency) return false;
    return this.#allowances.get(demand.shapeClass.bucket)?.take(demand.bytes, urgency, now) ?? true;
  }

  #isBarred(demand: Demand): boolean {
    return this.#streamBar > -Infinity && !!demand.needsStream && this.urgency(demand) <= this.#streamBar;
  }

  /** With no rival and no shortage there is nothing to decide, which on a good link is nearly always. */
  #passAlone(demand: Demand, now: number): boolean {
    const { bucket } = this.#lineOf.get(demand.shapeClass)!;
    if (this.#isBarred(demand)) return false;
    if (!this.#fitsWindow(demand) || (bucket && bucket.readyAt(demand.bytes) > now)) return false;
    bucket?.take(demand.bytes, now);
    this.#room -= demand.bytes;
    return true;
  }

  #fitsWindow({ bytes }: Demand): boolean {
    return this.#room > (bytes <= OVERDRAFT.object ? -OVERDRAFT.total : 0);
  }

  /** Whether the head of another line could send now and goes first. Lines have their own buckets but one window. */
  #hasRival(demand: Demand, own: Line, now: number): boolean {
    if (this.#room === Infinity) return false;
    return this.#lines.some((line) => {
      const rival = line === own ? undefined : line.head;
      if (!rival || !this.#fitsWindow(rival) || (line.bucket?.readyAt(rival.bytes) ?? now) > now) {
        return false;
      }
      return (this.urgency(demand) - this.urgency(rival) || rival.since - demand.since) < 0;
    });
  }

  /** Opens the Gate of each line's head that may send. Every change calls this, so no head stays parked. */
  #wake(): void {
    for (const line of this.#lines) {
      const { head } = line;
      if (!head || !this.#fitsWindow(head)) continue;
      const waiter = this.#waiters.get(head)!;
      const { gate } = waiter;
      // Without this check, two heads that yield to a third would wake each other until the third's timer fires.
      if (!gate || this.#hasRival(head, line, this.#askedAt)) continue;
      waiter.gate = undefined;
      gate.open();
    }
  }

  #reportOnce(report: ShapeReport): void {
    const key = report.kind === "unshaped" ? report.kind : `${report.field} ${report.shapeClass}`;
    if (this.#reported.has(key)) return;
    this.#reported.add(key);
    this.#report?.(report);
  }
}

function starve(waiter: Waiter): Verdict {
  return { when: "starved", gate: waiter.gate = new Gate() };
}
