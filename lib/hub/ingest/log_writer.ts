import { compare, type Id, type Location } from "../../wire/mod.ts";
import type { Arrival } from "../cache/cached_object.ts";
import { Malformed } from "../cache/malformed.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";

/** Hears what a publisher's Objects mean for its track. */
export interface WriterListener {
  /** The publisher has reached a higher Group than before. The listener may give the writer another log. */
  newGroup(): void;
  /** Whether another publisher that is sending has yet to reach this Group. */
  othersBehind(group: Id): boolean;
  /** The publisher has contradicted the track. */
  contradicted(error: Malformed): void;
}

/** One publisher's way into the cache: it knows how far the publisher has got, and which log its Objects go to. */
export class LogWriter {
  /** The largest Location that the publisher has reported or sent. */
  largest?: Location;
  readonly #listener: WriterListener;
  /** The Group of the first Object that the publisher sent. */
  #firstGroup?: Id;

  constructor(public log: TrackLog, listener: WriterListener) {
    this.#listener = listener;
  }

  /** The publisher has reported or begun to send this Location. */
  advance(location: Location): void {
    const before = this.largest;
    if (!before || compare(location, before) > 0) this.largest = location;
    if (!before || location.group > before.group) this.#listener.newGroup();
    this.log.advance(location);
  }

  /** An Object's header has come. */
  begin(location: Location): void {
    this.#firstGroup ??= location.group;
    this.advance(location);
  }

  /** Stores an Object of a subgroup stream, and tells the log's reader. */
  object(arrival: Arrival, track: TrackLog, subgroup: SubgroupLog): void {
    const entry = this.checked(() => track.add(arrival, subgroup));
    if (!entry && subgroup.ingests <= 1) return;
    const joinsMidway = entry?.offset === 0 && entry.exists && !entry.first &&
      entry.group === this.#firstGroup;
    track.notifier.changed(subgroup, entry, joinsMidway && this.#listener.othersBehind(entry.group));
  }

  /** Stores a datagram's Object, and tells the log's reader. */
  datagram(arrival: Arrival, endsGroup: boolean): void {
    this.begin({ group: arrival.group, object: arrival.object });
    const entry = this.checked(() => {
      if (endsGroup) this.log.endGroupAt(arrival);
      return this.log.add(arrival);
    });
    if (entry) this.log.notifier.reader?.datagram(entry, endsGroup);
  }

  /** Runs a change to the log, and tells the listener if the change finds the track malformed. */
  checked<T>(change: () => T): T | undefined {
    try {
      return change();
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      this.#listener.contradicted(error);
      return undefined;
    }
  }
}
