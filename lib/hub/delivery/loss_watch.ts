import { Alarm } from "../../clock.ts";
import { add, compare, earlier, type Id, type Location, predecessor, type Range } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { isKnown } from "../fetch/known.ts";
import { classOf } from "./admission.ts";
import { Cursor } from "./cursor.ts";
import type { Delivery } from "./delivery.ts";

/** How long a publisher has to take up a Subgroup that broke off, or to bring Objects that were skipped. */
export const REPAIR_MS = 5000;

/** How long another publisher has to bring what one publisher is known to have lost. */
const SECOND_COPY_MS = 1000;

const REVIEW_MS = 250;

/** What came this shortly before a link's last Object may have been cut short or overtaken when the link ended. */
const IN_FLIGHT_MS = 2000;

/** Objects that may be lost: those in `hole`, or with no `hole` the rest of the Subgroup. */
interface Doubt {
  readonly log: SubgroupLog;
  /** When the doubt arose, or when the link that might settle it was last down. */
  since: number;
  readonly hole?: Range;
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
  /** Largest Object when the watch began. What was lost up to there is not this subscriber's loss. */
  readonly #joinedAt: Location;
  readonly #progress = new WeakMap<SubgroupLog, Progress>();
  readonly #reported = new WeakSet<SubgroupLog>();
  readonly #tails = new Map<SubgroupLog, Doubt>();
  readonly #holes = new Set<Doubt>();
  /** Where Subgroups have lately ended with a FIN that proves nothing, and where Group IDs have jumped. */
  readonly #unproven: { readonly at: number; readonly from: Location }[] = [];
  #newestGroup: Id;
  /** When the last Object came, leaving aside those that mend an outage. */
  #lastObjectAt = 0;
  /** Whether the publisher has shown that the relay can tell a Subgroup's first Object. */
  #marksFirst = false;

  constructor(delivery: Delivery, listener: LossListener) {
    const { trackLog, sendLoop } = delivery;
    this.#delivery = delivery;
    this.#listener = listener;
    this.#alarm = new Alarm(sendLoop.clock, () => this.#review(false));
    this.#joinedAt = trackLog.largest ?? { group: -1, object: 0 };
    this.#newestGroup = trackLog.newestGroup;
    for (const log of trackLog.current()) if (log.newest) this.#follow(log, log.newest);
  }

  /** Where a FETCH must begin to bring all that a link which has just broken off may have left out. */
  get resumeFrom(): Location | undefined {
    const starts = [
      ...this.#unproven.filter(({ at }) => this.#lastObjectAt - at <= IN_FLIGHT_MS).map(({ from }) => from),
      ...this.#tails.keys().filter(({ loss }) => !loss).map((log) => this.#lastOf(log)),
    ];
    return starts.length > 0 ? starts.reduce((a, b) => earlier(a, b)) : undefined;
  }

  /** A Subgroup has a new Object, or has changed in some other way. */
  changed(log: SubgroupLog, entry?: CachedObject): void {
    if (entry && entry.storedAt >= this.#delivery.trackLog.awaitedUntil) this.#lastObjectAt = entry.storedAt;
    this.#follow(log, entry);
    if (!log.end || log.end === "complete") return void this.#tails.delete(log);
    if (log.end === "cut") {
      this.#tails.delete(log);
      return this.#noteUnproven(this.#lastOf(log));
    }
    const concerns = this.#progress.has(log) || log.group >= this.#joinedAt.group;
    if (!concerns || this.#reported.has(log)) return;
    if (!this.#tails.has(log)) this.#tails.set(log, { log, since: this.#now });
    this.#alarm.set(this.#now + (log.loss ? 0 : REVIEW_MS));
  }

  /** The track is over, so what is still in doubt is lost. */
  conclude(): void {
    this.#review(true);
  }

  close(): void {
    this.#alarm.clear();
    this.#tails.clear();
    this.#holes.clear();
  }

  get #now(): number {
    return this.#delivery.sendLoop.clock.now();
  }

  #lastOf(log: SubgroupLog): Location {
    return { group: log.group, object: this.#progress.get(log)?.last ?? 0 };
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
    for (const old of this.#tails.keys()) {
      if (old.group === log.group && old.subgroup === log.subgroup) this.#tails.delete(old);
    }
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
    unproven.push({ at: this.#now, from });
  }

  #review(final: boolean): void {
    const { trackLog } = this.#delivery;
    const now = this.#now;
    for (const doubt of [...this.#tails.values(), ...this.#holes]) {
      const { log, hole } = doubt;
      // The IDs that a Subgroup skips may belong to other Subgroups.
      const harmless = !this.#matters(doubt) || (hole && isKnown(trackLog, hole, log.subgroup));
      const certain = !hole && log.loss !== undefined;
      if (!certain && now < trackLog.awaitedUntil) doubt.since = now;
      const deadline = doubt.since + (!certain ? REPAIR_MS : trackLog.shared ? SECOND_COPY_MS : 0);
      if (!harmless && !final && now < deadline) {
        this.#alarm.set(now + REVIEW_MS);
        continue;
      }
      if (!(hole ? this.#holes.delete(doubt) : this.#tails.delete(log)) || harmless) continue;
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
