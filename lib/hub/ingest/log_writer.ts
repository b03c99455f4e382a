import { compare, type Id, type Location } from "../../wire/mod.ts";
import type { Arrival, CachedObject, Claim } from "../cache/cached_object.ts";
import { Malformed } from "../cache/malformed.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { type Distance, newPublisher } from "../reach.ts";
import { hasRestarted } from "../track/restart.ts";

/** Hears what a publisher's Objects mean for its track. */
export interface WriterListener {
  /** A whole Object has come and is about to be stored. The listener may give the writer another log first. */
  arrived(arrival: Arrival): void;
  /** The publisher has contradicted its log. The listener may give the writer another, which then gets the change. */
  contradicted(error: Malformed): void;
  /** The track's other publishers that have not ended it. */
  others(): readonly LogWriter[];
}

/** One publisher's way into the cache: what the publisher has claimed, and which log its Objects go to. */
export class LogWriter implements Claim {
  /** It is not the session's ID, since one session may publish a track again from scratch. */
  readonly publisher: number;
  /** The largest Location that the publisher has reported or sent. */
  largest?: Location;
  /** When the publisher last sent data of its newest Groups. */
  sentAt = -Infinity;
  /** Whether the publisher has been told to send nothing, or has said that it will send nothing. */
  paused = false;
  /** Whether the publisher has sent End of Track. */
  endedTrack = false;
  /** Objects of Groups below this are not stored. */
  floor: Id = 0;
  readonly #listener: WriterListener;
  /** The Group of the first Object that the publisher sent. */
  #firstGroup?: Id;

  constructor(public log: TrackLog, listener: WriterListener, distance: Distance) {
    this.publisher = newPublisher(distance);
    this.#listener = listener;
  }

  /** The publisher's highest Group, or -1. */
  get group(): Id {
    return this.largest?.group ?? -1;
  }

  /** The publisher has reported its Largest Object. */
  report(location: Location): void {
    this.#claim(location);
    if (location.group >= this.floor) this.log.advance(location);
  }

  /** An Object's header has come. */
  begin(location: Location): void {
    this.#firstGroup ??= location.group;
    this.touch(location.group);
    // Beside other publishers, Largest Object waits for the whole Object, which may be one that the track does not take.
    if (this.#listener.others().length === 0) this.report(location);
    else this.#claim(location);
  }

  /** Data of this Group has come. A node's link that only relays some other publisher's far lower Groups is quiet. */
  touch(group: Id): void {
    if (!hasRestarted(group, this.group)) this.sentAt = this.log.clock.now();
  }

  /**
   * The publisher has sent End of Track in this Group. Returns how much that ends: the track only if no other
   * publisher goes on, and the Group only if all that do are past it.
   */
  end(group: Id): "track" | "group" | undefined {
    const others = this.#listener.others();
    this.endedTrack = true;
    return others.length === 0 ? "track" : others.every((other) => other.group > group) ? "group" : undefined;
  }

  /** Stores an Object of a subgroup stream, and tells the log's reader. `subgroupLog` gives its place in `log`. */
  object(arrival: Arrival, subgroupLog: () => SubgroupLog | undefined): void {
    this.#listener.arrived(arrival);
    this.checked(() => {
      const subgroup = subgroupLog();
      if (!subgroup) return;
      const entry = this.#add(arrival, subgroup);
      if (entry || subgroup.ingests > 1) {
        this.log.notifier.changed(subgroup, entry, entry && this.#joinsAhead(entry));
      }
    });
  }

  /** Stores a datagram's Object, and tells the log's reader. */
  datagram(arrival: Arrival, endsGroup: boolean): void {
    this.begin({ group: arrival.group, object: arrival.object });
    this.#listener.arrived(arrival);
    this.checked(() => {
      if (arrival.group < this.floor) return;
      if (endsGroup) this.log.endGroupAt(arrival);
      const entry = this.#add(arrival);
      if (entry) this.log.notifier.reader?.datagram(entry, endsGroup);
    });
  }

  /** Runs a change to the log. If that finds a contradiction and the writer gets another log, it is run again. */
  checked(change: () => void): void {
    const { log } = this;
    try {
      change();
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      this.#listener.contradicted(error);
      if (this.log !== log) this.checked(change);
    }
  }

  #claim(location: Location): void {
    if (!this.largest || compare(location, this.largest) > 0) this.largest = location;
  }

  #add(arrival: Arrival, subgroup?: SubgroupLog): CachedObject | undefined {
    const entry = this.log.add(arrival, subgroup);
    // An End of Group that stands for a header's bit has had no header, and is no Object of the publisher's.
    if (entry && compare(entry, this.largest!) <= 0) this.log.advance(entry);
    return entry;
  }

  /** Whether the publisher has begun in the middle of a Subgroup that another has yet to reach. */
  #joinsAhead({ offset, exists, first, group }: CachedObject): boolean {
    return offset === 0 && exists && !first && group === this.#firstGroup &&
      this.#listener.others().some((other) => other.log === this.log && !other.paused && other.group < group);
  }
}
