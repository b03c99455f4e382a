import type { Clock } from "../../clock.ts";
import type { TrackEnd } from "../../session/mod.ts";
import { type Owner, REQUEST_STEPS, sharedOwner, Turns, type Work } from "../../turns.ts";
import type { Location } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { LogReader } from "../cache/notifier.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { type Distance, DISTANCES, isThreadReach, type Reach, reaches } from "../reach.ts";

/** A downstream subscription, as its track sees it. */
export interface Subscriber extends LogReader {
  readonly reach: Reach;
  readonly paused: boolean;
  /** Whether its profile would rather be late than drop an Object. */
  readonly lossless: boolean;
  /** Where a FETCH must begin if it is to miss nothing of a link that has broken off. */
  readonly resumeFrom?: Location;
  /** No more Objects will come: send what is queued, and then PUBLISH_DONE. */
  finish(end: TrackEnd): void;
  /** As `finish`, but what is queued is dropped. */
  abort(end: TrackEnd, resetCode: number): void;
}

/** Up to this many subscribers are told within the call. More are told in slices. */
const AT_ONCE = 1000;

/** How much news may wait for its slices. Beyond that the oldest is told at once, which slows the publisher down. */
const MAX_BACKLOG = 64;

/** The fan-out: it tells each of a track's subscribers what has come into the log, in the order in which it came. */
export class Subscribers implements LogReader {
  readonly #turns: Turns;
  #all = new Set<Subscriber>();
  readonly #unpaused = new Set<Subscriber>();
  /** Subscribers that have left by themselves, and are told no news that was still waiting. */
  readonly #left = new WeakSet<Subscriber>();
  readonly #backlog: Work[] = [];
  #owner?: Owner;
  /** All of them as an array, which is shared by the news that waits until one comes or goes. */
  #snapshot?: Subscriber[];
  /** How many may be served from each distance. */
  readonly #reaching = { local: 0, sibling: 0, remote: 0 };

  constructor(clock: Clock) {
    this.#turns = Turns.of(clock);
  }

  get size(): number {
    return this.#all.size;
  }

  /** Whether any is not paused. */
  get forwards(): boolean {
    return this.#unpaused.size > 0;
  }

  /** Whether any may be served by a publisher at this distance. */
  wants(distance: Distance): boolean {
    return this.#reaching[distance] > 0;
  }

  [Symbol.iterator](): IteratorObject<Subscriber> {
    return this.#all.values();
  }

  add(subscriber: Subscriber): void {
    // Another thread is told first, so that its fan-out runs beside this one and not after it.
    if (isThreadReach(subscriber.reach)) this.#all = new Set([subscriber, ...this.#all]);
    else this.#all.add(subscriber);
    this.#snapshot = undefined;
    this.#count(subscriber, 1);
    this.updated(subscriber);
  }

  /** A subscriber may have paused or resumed. */
  updated(subscriber: Subscriber): void {
    if (subscriber.paused) this.#unpaused.delete(subscriber);
    else if (this.#all.has(subscriber)) this.#unpaused.add(subscriber);
  }

  /** A subscriber has ended by itself. Returns whether it was one of these. */
  delete(subscriber: Subscriber): boolean {
    this.#left.add(subscriber);
    return this.#remove(subscriber);
  }

  changed(log: SubgroupLog, entry?: CachedObject): void {
    if (this.#mustSlice) {
      return this.#tell(this.#snapshot ??= [...this.#all], (each) => each.changed(log, entry));
    }
    for (const subscriber of this.#all) subscriber.changed(log, entry);
  }

  datagram(entry: CachedObject, endsGroup: boolean): void {
    if (this.#mustSlice) {
      return this.#tell(this.#snapshot ??= [...this.#all], (each) => each.datagram(entry, endsGroup));
    }
    for (const subscriber of this.#all) subscriber.datagram(entry, endsGroup);
  }

  /** Removes and finishes all. */
  finish(end: TrackEnd): void {
    this.#dismiss(() => true, (subscriber) => subscriber.finish(end));
  }

  /** Removes and finishes those that not every publisher may serve, if `isOver` says so of their reach. */
  finishConfined(isOver: (reach: Reach) => boolean, endFor: (reach: Reach) => TrackEnd): void {
    if (DISTANCES.every((distance) => this.#reaching[distance] === this.size)) return;
    const over: Reach[] = (["thread", "relay", "outside"] as const).filter(isOver);
    if (over.length > 0) {
      this.#dismiss(
        ({ reach }) => over.includes(reach),
        (subscriber) => subscriber.finish(endFor(subscriber.reach)),
      );
    }
  }

  /** Removes and aborts all. */
  abort(end: TrackEnd, resetCode: number): void {
    this.#dismiss(() => true, (subscriber) => subscriber.abort(end, resetCode));
  }

  get #mustSlice(): boolean {
    return this.#all.size > AT_ONCE || this.#backlog.length > 0;
  }

  #remove(subscriber: Subscriber): boolean {
    if (!this.#all.delete(subscriber)) return false;
    this.#unpaused.delete(subscriber);
    this.#snapshot = undefined;
    this.#count(subscriber, -1);
    return true;
  }

  #count({ reach }: Subscriber, change: 1 | -1): void {
    for (const distance of DISTANCES) if (reaches(reach, distance)) this.#reaching[distance] += change;
  }

  #dismiss(test: (subscriber: Subscriber) => boolean, act: (subscriber: Subscriber) => void): void {
    // Ending a subscription costs as much as a request does.
    const atOnce = this.#all.size * REQUEST_STEPS <= AT_ONCE && this.#backlog.length === 0;
    const dismissed = [...this.#all].filter((subscriber) => test(subscriber) && this.#remove(subscriber));
    if (atOnce) dismissed.forEach(act);
    else this.#tell(dismissed, act, REQUEST_STEPS);
  }

  #tell(subscribers: Subscriber[], act: (subscriber: Subscriber) => void, steps = 1): void {
    const backlog = this.#backlog;
    const left = this.#left;
    const work = function* () {
      try {
        for (const subscriber of subscribers) {
          if (!left.has(subscriber)) act(subscriber);
          yield steps;
        }
      } finally {
        backlog.shift();
      }
    }();
    if (backlog.push(work) > MAX_BACKLOG) { for (const oldest = backlog[0]!; !oldest.next().done;); }
    this.#turns.run(this.#owner ??= sharedOwner(), work);
  }
}
