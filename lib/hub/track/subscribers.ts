import type { TrackEnd } from "../../session/mod.ts";
import type { Location } from "../../wire/mod.ts";
import type { CachedObject } from "../cache/cached_object.ts";
import type { LogReader } from "../cache/notifier.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { Reach } from "../reach.ts";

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

/** The fan-out: it tells each of a track's subscribers what has come into the log. */
export class Subscribers extends Set<Subscriber> implements LogReader {
  changed(log: SubgroupLog, entry?: CachedObject): void {
    for (const subscriber of this) subscriber.changed(log, entry);
  }

  datagram(entry: CachedObject, endsGroup: boolean): void {
    for (const subscriber of this) subscriber.datagram(entry, endsGroup);
  }

  /** Removes and finishes the subscribers that pass the test, by default all. */
  finish(end: TrackEnd, test: (subscriber: Subscriber) => boolean = () => true): void {
    for (const subscriber of this) if (test(subscriber) && this.delete(subscriber)) subscriber.finish(end);
  }

  /** Removes and aborts all. */
  abort(end: TrackEnd, resetCode: number): void {
    for (const subscriber of this) if (this.delete(subscriber)) subscriber.abort(end, resetCode);
  }
}
