import type { Peer, Track, UpstreamSubscription } from "../hub/mod.ts";
import type { SubgroupSink } from "../session/mod.ts";
import { ClosedError } from "../transport/connection.ts";
import {
  add,
  Body,
  DoneCode,
  EMPTY,
  type Id,
  type Location,
  MAX_OBJECT_PROPERTIES,
  type Pair,
  predecessor,
  Property,
  SessionError,
  Status,
  TrackProperties,
} from "../wire/mod.ts";
import { checkInteger, checkPriority, checkProperties } from "./checks.ts";

/** What a control message has room for beside the longest name and its parameters. */
const MAX_TRACK_PROPERTIES = 60_000;

/** How often `ready` looks again while the connection is behind. */
const BACKLOG_POLL_MS = 10;

/** What a track is like. */
export interface TrackOptions {
  /** The publisher's priority for its Objects, 0 to 255, lower first. */
  readonly priority?: number;
  /** Further Track Properties. */
  readonly properties?: readonly Pair[];
  /** The ID of its first Group. By default the time in milliseconds, so that a restart reuses none. */
  readonly firstGroup?: Id;
}

/** How one Object travels. */
export interface WriteOptions {
  /** Its Subgroup, 0 by default, or "datagram" for none. */
  readonly subgroup?: Id | "datagram";
  /** Object Properties. */
  readonly properties?: readonly Pair[];
}

/** {@linkcode TrackOptions} that have been checked. */
export interface TrackPlan {
  readonly properties: TrackProperties;
  readonly firstGroup: Id;
}

/** Throws a RangeError if an option is illegal. */
export function planTrack({ priority, properties = [], firstGroup = Date.now() }: TrackOptions): TrackPlan {
  const value = checkPriority(priority);
  const pairs = value === undefined
    ? properties
    : [{ type: Property.DEFAULT_PRIORITY, value }, ...properties];
  try {
    return {
      properties: new TrackProperties(checkProperties(pairs, MAX_TRACK_PROPERTIES)),
      firstGroup: checkInteger(firstGroup, "a Group ID"),
    };
  } catch (error) {
    throw error instanceof SessionError ? new RangeError(error.message) : error;
  }
}

/** A track that this client publishes. Its recent Objects are kept, and served as a relay would serve them. */
export class TrackWriter {
  readonly #peer: Peer;
  readonly #track: Track;
  readonly #upstream: UpstreamSubscription;
  readonly #subgroups = new Map<Id, SubgroupSink>();
  #group: Id;
  #lastUsedGroup: Id = -1;
  #object = 0;
  #lastSubgroup: Id | "datagram" = 0;
  #ended?: Promise<void>;

  constructor(peer: Peer, track: Track, { properties, firstGroup }: TrackPlan) {
    this.#peer = peer;
    this.#track = track;
    this.#group = firstGroup;
    this.#upstream = track.publishers.upstreams.add();
    this.#upstream.established({ alias: 0, params: {}, properties });
  }

  /**
   * Adds an Object to the present Group and returns its Location. It never waits: see `ready`.
   * Throws a ClosedError once the session has ended.
   */
  write(payload: Uint8Array, { subgroup = 0, properties }: WriteOptions = {}): Location {
    this.#checkOpen();
    if (!(payload instanceof Uint8Array)) throw new TypeError("a payload must be a Uint8Array");
    const { objectSize } = this.#peer.session.limits;
    if (payload.length > objectSize) throw new RangeError(`an Object may have at most ${objectSize} bytes`);
    return this.#put(
      { payload, properties: properties ? checkProperties(properties, MAX_OBJECT_PROPERTIES) : EMPTY },
      subgroup === "datagram" ? subgroup : checkInteger(subgroup, "a Subgroup ID"),
    );
  }

  /** Ends the present Group, unless it is empty and no `id` is given. The next has that ID, or the one that follows. */
  nextGroup(id?: Id): void {
    this.#checkOpen();
    const used = this.#object > 0;
    const next = checkInteger(id ?? (used ? add(this.#group, 1) : this.#group), "a Group ID");
    if (next <= this.#lastUsedGroup) throw new RangeError("Group IDs must increase");
    if (used && this.#lastSubgroup !== "datagram") {
      this.#put({ status: Status.END_OF_GROUP }, this.#lastSubgroup);
    }
    this.#closeSubgroups();
    if (this.#lastUsedGroup >= 0) {
      // No status tells of the end of a Group of datagrams, or of skipped Groups, but a FETCH can.
      const start = { group: this.#group, object: this.#object };
      this.#track.log.markAbsent({ start, end: predecessor({ group: next, object: 0 }) });
    }
    this.#group = next;
    this.#object = 0;
  }

  /** Resolves once the connection has taken what was written. A source that can wait awaits this between writes. */
  async ready(): Promise<void> {
    const { clock } = this.#track;
    // What was just written goes out in a microtask.
    await undefined;
    while (this.#subscriptions().some((subscription) => subscription.backlog > 0)) {
      await new Promise<void>((resolve) => clock.after(BACKLOG_POLL_MS, resolve));
    }
  }

  /** Ends the track, and resolves once the relay has everything or is gone. */
  end(): Promise<void> {
    return this.#ended ??= this.#end();
  }

  #checkOpen(): void {
    if (this.#ended) throw new TypeError("the track has ended");
    if (!this.#peer.session.isOpen) throw new ClosedError("the session has ended");
  }

  async #end(): Promise<void> {
    if (!this.#peer.session.isOpen) return;
    this.#put({ status: Status.END_OF_TRACK }, this.#lastSubgroup === "datagram" ? 0 : this.#lastSubgroup);
    this.#closeSubgroups();
    const subscriptions = this.#subscriptions();
    this.#upstream.ended({ code: DoneCode.TRACK_ENDED, reason: "" });
    await Promise.all(subscriptions.map((subscription) => subscription.over));
  }

  #subscriptions(): { readonly backlog: number; readonly over: Promise<void> }[] {
    return [...this.#peer.subscriptions].filter((subscription) => subscription.trackLog === this.#track.log);
  }

  #put(content: ConstructorParameters<typeof Body>[0], subgroup: Id | "datagram"): Location {
    const location = { group: this.#group, object: this.#object++ };
    this.#lastUsedGroup = this.#group;
    this.#lastSubgroup = subgroup;
    if (subgroup === "datagram") {
      this.#upstream.datagram({ ...location, alias: 0, endsGroup: false, body: new Body(content) });
      return location;
    }
    let sink = this.#subgroups.get(subgroup);
    if (!sink) {
      // Any later Object may have Properties, and a stream that began without the field could not carry them.
      const header = {
        alias: 0,
        group: this.#group,
        subgroup,
        hasProperties: true,
        endsGroup: false,
        first: true,
      };
      this.#subgroups.set(subgroup, sink = this.#upstream.subgroup(header));
    }
    sink.begin(location.object);
    sink.object(location.object, new Body(content, true));
    return location;
  }

  #closeSubgroups(): void {
    for (const sink of this.#subgroups.values()) sink.end("complete");
    this.#subgroups.clear();
  }
}
