import { declaredGaps, Malformed, type Peer, type Track, type UpstreamSubscription } from "../hub/mod.ts";
import type { SubgroupSink } from "../session/mod.ts";
import { ClosedError } from "../transport/connection.ts";
import {
  add,
  Body,
  DEFAULT_PRIORITY,
  DoneCode,
  EMPTY,
  encodeDatagram,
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
import { checkInteger, checkLocation, checkPriority, checkProperties } from "./checks.ts";
import type { DeliveryError } from "./delivery_error.ts";
import { firstGroupOf } from "./first_group.ts";
import { NOT_KEPT } from "./recent_objects.ts";
import { StoreArchive, type TrackStore } from "./track_store.ts";
import type { WriteWatch } from "./write_watch.ts";

/** What a control message has room for beside the longest name and its parameters. */
const MAX_TRACK_PROPERTIES = 60_000;

/** How many calls of `ready` may resolve in one turn of the event loop. */
const READY_PER_TURN = 64;

/** The most that a datagram's fields add to an Object's frame. */
const DATAGRAM_HEADER_BYTES = 40;

/** What a track is like. */
export interface TrackOptions {
  /** The publisher's priority for its Objects, 0 to 255, lower first. */
  readonly priority?: number;
  /** Further Track Properties. */
  readonly properties?: readonly Pair[];
  /** The ID of its first Group. By default the time in milliseconds, or later than its store, so that a restart reuses none. */
  readonly firstGroup?: Id;
  /** Where FETCH finds the Objects that this client has not written in the last minute. */
  readonly store?: TrackStore;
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
  readonly store?: TrackStore;
  /** The last Location in the store. */
  readonly largest?: Location;
}

/** Throws a RangeError if an option is illegal. */
export function planTrack(options: TrackOptions): TrackPlan {
  const { priority, properties = [], store } = options;
  const largest = store?.largest && checkLocation(store.largest);
  const firstGroup = firstGroupOf(options);
  const value = checkPriority(priority);
  const pairs = value === undefined
    ? properties
    : [{ type: Property.DEFAULT_PRIORITY, value }, ...properties];
  try {
    return {
      properties: new TrackProperties(checkProperties(pairs, MAX_TRACK_PROPERTIES)),
      firstGroup,
      store,
      largest,
    };
  } catch (error) {
    throw error instanceof SessionError ? new RangeError(error.message) : error;
  }
}

/**
 * A track that this client publishes. Its recent Objects are kept, and served as a relay would serve them.
 *
 * @example
 * ```ts
 * import { connect } from "@sluice/moqt/client";
 *
 * const client = await connect("https://localhost:4443");
 * const writer = await client.publish("room", "chat");
 * for (const line of ["hello", "goodbye"]) {
 *   writer.write(new TextEncoder().encode(line));
 *   await writer.ready();
 * }
 * await writer.end();
 * ```
 */
export class TrackWriter {
  readonly #peer: Peer;
  readonly #track: Track;
  readonly #upstream: UpstreamSubscription;
  readonly #watch: WriteWatch;
  readonly #subgroups = new Map<Id, SubgroupSink>();
  #group: Id;
  #lastUsedGroup: Id = -1;
  /** The last Group before the present one that has Objects, or -1. */
  #priorGroup: Id = -1;
  /** The first Group that the present Group's Prior Group ID Gap skips. */
  #skippedFrom?: Id;
  /** The Group whose first Objects went to another session. */
  #resumedGroup?: Id;
  #object = 0;
  #readyCalls = 0;
  #lastSubgroup: Id | "datagram" = 0;
  #ended?: Promise<void>;

  /**
   * @internal
   * @ignore
   */
  constructor(
    peer: Peer,
    track: Track,
    { properties, firstGroup, store, largest, watch }: TrackPlan & { watch: WriteWatch },
  ) {
    this.#watch = watch;
    this.#peer = peer;
    this.#track = track;
    this.#group = firstGroup;
    this.#upstream = track.publishers.upstreams.add();
    this.#upstream.archive = store && new StoreArchive(store, {
      publisher: this.#upstream.writer.publisher,
      priority: properties.priority ?? DEFAULT_PRIORITY,
      onError: (error) =>
        error === NOT_KEPT || peer.session.log.warn("a track's store failed: {error}", { error }),
    });
    this.#upstream.established({ alias: 0, params: { largest }, properties });
  }

  /** The most bytes that the payload and the Properties of a datagram are sure to have room for at present. */
  get maxDatagramSize(): number {
    return Math.max(0, this.#peer.session.connection.maxDatagramSize - DATAGRAM_HEADER_BYTES);
  }

  /** Resolves, with the error that `ready` and `end` reject with, once something written cannot have arrived. */
  get failed(): Promise<DeliveryError> {
    return this.#watch.failed;
  }

  /**
   * Adds an Object to the present Group and returns its Location. It never waits: see `ready`.
   * Throws a RangeError if the Object is malformed or too large, and a ClosedError once the session has ended.
   */
  write(payload: Uint8Array, { subgroup = 0, properties }: WriteOptions = {}): Location {
    this.#checkOpen();
    if (!(payload instanceof Uint8Array)) throw new TypeError("a payload must be a Uint8Array");
    const { objectSize } = this.#peer.session.limits;
    if (payload.length > objectSize) throw new RangeError(`an Object may have at most ${objectSize} bytes`);
    const encoded = properties ? checkProperties(properties, MAX_OBJECT_PROPERTIES) : EMPTY;
    const route = subgroup === "datagram" ? subgroup : checkInteger(subgroup, "a Subgroup ID");
    const body = new Body({ payload, properties: encoded }, route !== "datagram");
    if (route === "datagram") this.#checkFits(body);
    if (encoded.length > 0) this.#checkGaps(body);
    this.#watch.wrote();
    return this.#put(body, route);
  }

  /** Uses up `count` Object IDs of the present Group, as datagrams that were lost would. */
  skip(count: number): void {
    this.#checkOpen();
    if (!Number.isSafeInteger(count) || count < 1) throw new RangeError("a count must be a positive integer");
    this.#object += count;
    this.#lastUsedGroup = this.#group;
    this.#lastSubgroup = "datagram";
  }

  /**
   * Goes on with a Group whose first `count` Objects are not written here.
   * @internal
   * @ignore
   */
  resume(count: number): void {
    this.skip(count);
    this.#resumedGroup = this.#group;
  }

  /** Ends the present Group, unless it is empty and no `id` is given. The next has that ID, or the one that follows. */
  nextGroup(id?: Id): void {
    this.#checkOpen();
    const used = this.#object > 0;
    const next = checkInteger(id ?? (used ? add(this.#group, 1) : this.#group), "a Group ID");
    // The Groups that an earlier call skipped have been declared empty.
    const skipped = this.#lastUsedGroup >= 0 && next < this.#group;
    if (next <= this.#lastUsedGroup || skipped) throw new RangeError("Group IDs must increase");
    if (used && this.#lastSubgroup !== "datagram") {
      this.#put(new Body({ status: Status.END_OF_GROUP }, true), this.#lastSubgroup);
    }
    this.#closeSubgroups();
    if (this.#lastUsedGroup >= 0) {
      // No status tells of the end of a Group of datagrams, or of skipped Groups, but a FETCH can.
      const start = { group: this.#group, object: this.#object };
      this.#track.log.markAbsent({ start, end: predecessor({ group: next, object: 0 }) });
    }
    this.#priorGroup = this.#lastUsedGroup;
    this.#skippedFrom = undefined;
    this.#group = next;
    this.#object = 0;
  }

  /**
   * Resolves once the connection has taken what was written. A source that can wait awaits this between writes.
   * Rejects with a DeliveryError once something that was written cannot have arrived.
   */
  ready(): Promise<void> {
    return handled(this.#ready());
  }

  /** Ends the track, and resolves once the relay has everything. Rejects as `ready` does. */
  end(): Promise<void> {
    return this.#ended ??= handled(this.#end());
  }

  async #ready(): Promise<void> {
    // What was just written goes out in a microtask.
    await undefined;
    await this.#watch.drained();
    // A loop of writes that never has to wait would keep the network, and so every receipt, from being served.
    const { clock } = this.#track;
    if (!clock.yield || ++this.#readyCalls % READY_PER_TURN !== 0) return this.#checkArrived();
    await new Promise<void>(clock.yield);
    this.#checkArrived();
  }

  #checkArrived(): void {
    if (!this.#peer.session.isOpen) this.#watch.sessionEnded();
    if (this.#watch.error) throw this.#watch.error;
  }

  #checkFits(body: Body): void {
    const { maxDatagramSize } = this.#peer.session.connection;
    if (body.frame.length + DATAGRAM_HEADER_BYTES <= maxDatagramSize) return;
    const { priority } = this.#track.log.properties;
    const fields = { alias: 0, group: this.#group, object: this.#object, priority, endsGroup: false };
    const { length } = encodeDatagram({ ...fields, body });
    if (length > maxDatagramSize) {
      throw new RangeError(`a datagram of ${length} bytes does not fit the ${maxDatagramSize} of this path`);
    }
  }

  /** Throws a RangeError if the Object's Properties would make the track malformed. */
  #checkGaps(body: Body): void {
    try {
      const { groups, objects } = declaredGaps({
        group: this.#group,
        object: this.#object,
        priority: 0,
        body,
      });
      const from = groups?.start.group;
      // Object IDs are consecutive here, so any gap in them covers an Object.
      if (
        (objects && objects.start.object !== this.#object) || (from !== undefined && from <= this.#priorGroup)
      ) {
        throw new Malformed("a prior gap covers an Object");
      }
      if (from !== undefined && from !== (this.#skippedFrom ??= from)) {
        throw new Malformed("a Group's Objects differ in Prior Group ID Gap");
      }
    } catch (error) {
      throw error instanceof Malformed ? new RangeError(error.message) : error;
    }
  }

  #checkOpen(): void {
    if (this.#ended) throw new TypeError("the track has ended");
    if (!this.#peer.session.isOpen) throw new ClosedError("the session has ended");
  }

  async #end(): Promise<void> {
    try {
      if (this.#peer.session.isOpen) await this.#finish();
      this.#checkArrived();
    } finally {
      this.#watch.retire();
    }
  }

  /** A track that is known to lack Objects is not called complete. */
  async #finish(): Promise<void> {
    const subscriptions = this.#watch.subscriptions();
    const { error } = this.#watch;
    const subgroup = this.#lastSubgroup === "datagram" ? 0 : this.#lastSubgroup;
    if (!error) this.#put(new Body({ status: Status.END_OF_TRACK }, true), subgroup);
    this.#closeSubgroups();
    this.#upstream.ended(
      error
        ? { code: DoneCode.INTERNAL_ERROR, reason: error.message }
        : { code: DoneCode.TRACK_ENDED, reason: "" },
    );
    await Promise.all(subscriptions.map(({ over }) => over));
  }

  #put(body: Body, subgroup: Id | "datagram"): Location {
    const location = { group: this.#group, object: this.#object++ };
    this.#lastUsedGroup = this.#group;
    this.#lastSubgroup = subgroup;
    if (subgroup === "datagram") {
      this.#upstream.datagram({ ...location, alias: 0, endsGroup: false, body });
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
        first: this.#group !== this.#resumedGroup,
      };
      this.#subgroups.set(subgroup, sink = this.#upstream.subgroup(header));
    }
    sink.begin(location.object);
    sink.object(location.object, body);
    return location;
  }

  #closeSubgroups(): void {
    for (const sink of this.#subgroups.values()) sink.end("complete");
    this.#subgroups.clear();
  }
}

/** A program that does not await the promise is not ended by its rejection. */
function handled(promise: Promise<void>): Promise<void> {
  promise.catch(() => {});
  return promise;
}
