import { Alarm } from "../../clock.ts";
import { add, compare, earlier, type Id, type Location, predecessor, type Range } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { findUnknown } from "../fetch/known.ts";
import { classOf } from "./admission.ts";
import { Cursor } from "./cursor.ts";
import { type Delivery, keyOf } from "./delivery.ts";
import { Sweep } from "./sweep.ts";
import type { Steps } from "./workload.ts";

/** How long a publisher has to take up a Subgroup that broke off, or to bring Objects that were skipped. */
export const REPAIR_MS = 5000;

/** The send order of a report of loss, which need overtake no Object. */
export const LOSS_ORDER = 0;

/** How long another publisher has to bring what one publisher is known to have lost. */
const SECOND_COPY_MS = 1000;

const REVIEW_MS = 250;

/** What came this shortly before a link's last Object may have been cut short or overtaken when the link ended. */
const IN_FLIGHT_MS = 2000;

/** Doubtful ends that come within one such period are remembered together. */
const UNPROVEN_PERIOD_MS = 10;

/** The memory of a doubt. */
const DOUBT_BYTES = 300;

/** Objects that may be lost: those in `hole`, or with no `hole` the rest of the Subgroup. */
interface Doubt {
  readonly log: SubgroupLog;
  /** When the doubt arose, or when the link that might settle it was last down. */
  since: number;
  readonly hole?: Range;
  /** Where the hole's first unknown Location was at the last review. */
  unknown?: Location;
}

/** How far a Subgroup has been checked. */
interface Progress {
  readonly cursor: Cursor;
  last?: Id;
}

/** Hears of a loss that nothing has repaired. `tail` is the Subgroup, if what it lacks is its end. */
export type LossListener = (reason: string, tail?: SubgroupLog) => void;

/** Finds what a subscription's `reliable` classes have lost before it reached the cache. */
export class LossWatch {
  readonly #delivery: Delivery;
  readonly #listener: LossListener;
  readonly #alarm: Alarm;
  readonly #reviews: Sweep;
  /** Largest Object when the watch began. What was lost up to there is not this subscriber's loss. */
  readonly #joinedAt: Location;
  readonly #progress = new WeakMap<SubgroupLog, Progress>();
  readonly #reported = new WeakSet<SubgroupLog>();
  /** By `keyOf` the Subgroup. */
  readonly #tails = new Map<string, Doubt>();
  readonly #holes = new Set<Doubt>();
  /** Where Subgroups have lately ended with a FIN that proves nothing, and where Group IDs have jumped. */
  readonly #unproven: { readonly at: number; readonly from: Location }[] = [];
  #newestGroup: Id;
  /** When the last Object came, leaving aside those that mend an outage. */
  #lastObjectAt = 0;
  /** Whether the publisher has shown that the relay can tell a Subgroup's first Object. */
  #marksFirst = false;
  /** The bytes that its doubts count for in the session's workload. */
  #held = 0;
  #closed = false;

  constructor(delivery: Delivery, listener: LossListener) {
    const { trackLog, sendLoop } = delivery;
    this.#delivery = delivery;
    this.#listener = listener;
    this.#reviews = new Sweep(sendLoop, () => this.#review(false));
    this.#alarm = new Alarm(sendLoop.clock, () => this.#reviews.request());
    this.#joinedAt = trackLog.largest ?? { group: -1, object: 0 };
    this.#newestGroup = trackLog.newestGroup;
    sendLoop.workload.run(this.#followCurrent());
  }

  /** Where a FETCH must begin to bring all that a link which has just broken off may have left out. */
  get resumeFrom(): Location | undefined {
    const starts = [
      ...this.#unproven.filter(({ at }) => this.#lastObjectAt - at <= IN_FLIGHT_MS).map(({ from }) => from),
      ...this.#tails.values().filter(({ log }) => !log.loss).map(({ log }) => this.#lastOf(log)),
    ];
    return starts.length > 0 ? starts.reduce((a, b) => earlier(a, b)) : undefined;
  }

  /** A Subgroup has a new Object, or has changed in some other way. */
  changed(log: SubgroupLog, entry?: CachedObject): void {
    if (entry && entry.storedAt >= this.#delivery.trackLog.awaitedUntil) this.#lastObjectAt = entry.storedAt;
    this.#follow(log, entry);
    if (log.end !== "reset" && this.#tails.size > 0) this.#tails.delete(keyOf(log));
    if (log.end === "cut") this.#noteUnproven(this.#lastOf(log));
    if (log.end !== "reset") return;
    const concerns = this.#progress.has(log) || log.group >= this.#joinedAt.group;
    if (!concerns || this.#reported.has(log)) return;
    if (this.#tails.get(keyOf(log))?.log !== log) this.#tails.set(keyOf(log), { log, since: this.#now });
    this.#alarm.set(this.#now + (log.loss ? 0 : REVIEW_MS));
  }

  /** The track is over, so what is still in doubt is lost. */
  conclude(): void {
    for (const review = this.#review(true); !review.next().done;);
  }

  close(): void {
    this.#alarm.clear();
    this.#tails.clear();
    this.#holes.clear();
    this.#reviews.close();
    this.#closed = true;
    this.#recount();
  }

  get #now(): number {
    return this.#delivery.sendLoop.clock.now();
  }

  #lastOf(log: SubgroupLog): Location {
    return { group: log.group, object: this.#progress.get(log)?.last ?? 0 };
  }

  #recount(): void {
    const held = (this.#tails.size + this.#holes.size) * DOUBT_BYTES;
    this.#delivery.sendLoop.workload.hold(held - this.#held);
    this.#held = held;
  }

  *#followCurrent(): Steps {
    for (const log of this.#delivery.trackLog.current()) {
      if (this.#closed) return;
      if (log.newest) this.#follow(log, log.newest);
      yield;
    }
  }

  #follow(log: SubgroupLog, start?: CachedObject): void {
    let progress = this.#progress.get(log);
    if (!progress) {
      if (!start) return;
      this.#progress.set(log, progress = { cursor: new Cursor(log, start) });
      this.#began(log, start);
    }
    const { cursor } = progress;
    for (let entry; (entry = cursor.peek()); cursor.pass(entry)) {
      if (!cursor.adjoins(entry)) this.#skipped(log, add(progress.last ?? -1, 1), entry);
      progress.last = entry.object;
    }
  }

  #began(log: SubgroupLog, start: CachedObject): void {
    const newest = this.#newestGroup;
    if (newest >= 0 && log.group > add(newest, 1)) this.#noteUnproven({ group: add(newest, 1), object: 0 });
    if (log.group > newest) this.#newestGroup = log.group;
    const lacksBeginning = this.#marksFirst && !start.first && start.exists;
    if (lacksBeginning && log.group > this.#joinedAt.group) this.#skipped(log, 0, start);
    this.#marksFirst ||= start.first;
    // The cache forgets a log that is empty, so the Subgroup may be taken up in a new log.
    if (this.#tails.size > 0) this.#tails.delete(keyOf(log));
  }

  #skipped(log: SubgroupLog, from: Id, next: CachedObject): void {
    const hole = { start: { group: log.group, object: from }, end: predecessor(next) };
    if (next.object <= from || compare(hole.end, this.#joinedAt) <= 0) return;
    this.#holes.add({ log, since: this.#now, hole });
    this.#alarm.set(this.#now + REVIEW_MS);
  }

  #noteUnproven(from: Location): void {
    const unproven = this.#unproven;
    while (unproven[0] && this.#lastObjectAt - unproven[0].at > IN_FLIGHT_MS) unproven.shift();
    const period = (time: number) => Math.floor(time / UNPROVEN_PERIOD_MS);
    const last = unproven.at(-1);
    if (last && period(last.at) === period(this.#now)) from = earlier(from, unproven.pop()!.from);
    unproven.push({ at: this.#now, from });
  }

  *#review(final: boolean): Steps {
    const { trackLog } = this.#delivery;
    this.#recount();
    for (const doubt of [...this.#tails.values(), ...this.#holes]) {
      yield;
      const { log, hole } = doubt;
      let harmless = !this.#matters(doubt);
      if (hole && !harmless) {
        // The IDs that a Subgroup skips may belong to other Subgroups.
        doubt.unknown = yield* findUnknown(
          trackLog,
          { start: doubt.unknown ?? hole.start, end: hole.end },
          log.subgroup,
        );
        harmless = !doubt.unknown;
      }
      if (!(hole ? this.#holes.has(doubt) : this.#tails.get(keyOf(log)) === doubt)) continue;
      const now = this.#now;
      const certain = !hole && log.loss !== undefined;
      if (!certain && now < trackLog.awaitedUntil) doubt.since = now;
      const deadline = doubt.since + (!certain ? REPAIR_MS : trackLog.shared ? SECOND_COPY_MS : 0);
      if (!harmless && !final && now < deadline) {
        this.#alarm.set(now + REVIEW_MS);
        continue;
      }
      if (hole) this.#holes.delete(doubt);
      else this.#tails.delete(keyOf(log));
      this.#recount();
      if (harmless) continue;
      if (hole) {
        this.#listener(`Objects ${hole.start.object} to ${hole.end.object} of Group ${log.group} never came`);
      } else {
        this.#reported.add(log);
        this.#listener(
          `Group ${log.group} is incomplete: ${log.loss ?? "its stream broke off upstream"}`,
          log,
        );
      }
    }
  }

  /** Whether the subscriber has asked for the Objects in doubt, and their class is `reliable`. */
  #matters({ log, hole }: Doubt): boolean {
    const { group, subgroup, priority } = log;
    const { paused, range } = this.#delivery.params;
    const last = this.#progress.get(log)?.last;
    const start = hole?.start ?? { group, object: last === undefined ? 0 : add(last, 1) };
    const before = hole ? compare(hole.end, range.start) < 0 : group < range.start.group;
    if (paused || before || compare(start, range.end) > 0) return false;
    return classOf(this.#delivery, { ...start, subgroup, priority }).queue.overflow === "reliable";
  }
}
