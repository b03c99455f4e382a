/** Answering FETCH from an application's own store. */

import type { Archive } from "../hub/mod.ts";
import type { FetchSink } from "../session/mod.ts";
import {
  Body,
  compare,
  EMPTY,
  type Id,
  type Location,
  MAX_OBJECT_PROPERTIES,
  type MoqObject,
  type Pair,
  predecessor,
  type Range,
} from "../wire/mod.ts";
import { checkInteger, checkLocation, checkProperties } from "./checks.ts";

/** How much of a store is held at once to turn its Groups round, beside the largest Group. */
const REVERSED_BYTES = 16 * 2 ** 20;

/** What an Object that is held counts as beside its bytes. */
const OBJECT_BYTES = 200;

/** An Object as a {@linkcode TrackStore} has it. Each field must be what it was written with. */
export interface StoredObject extends Location {
  /** Its bytes. */
  readonly payload: Uint8Array;
  /** Its Subgroup, 0 by default, or "datagram" for none. */
  readonly subgroup?: Id | "datagram";
  /** Object Properties. */
  readonly properties?: readonly Pair[];
}

/**
 * A track's past, as the application keeps it. It is asked for what the client's own cache lacks.
 *
 * @example
 * ```ts
 * import { connect, type StoredObject } from "@sluice/moqt/client";
 *
 * const past: StoredObject[] = [{ group: 1, object: 0, payload: new TextEncoder().encode("hello") }];
 * const client = await connect("https://localhost:4443");
 * await client.publish("room", "chat", { store: { largest: past.at(-1), read: () => past } });
 * ```
 */
export interface TrackStore {
  /** The last Location that it has when the track is published, if it has any. New Groups follow it. */
  readonly largest?: Location;
  /**
   * Its Objects between two Locations, both included, in ascending order. Those that it leaves out are declared not to
   * exist, and those outside the range are ignored. If it throws, the subscriber is told that the rest is unknown.
   */
  read(
    range: { readonly from: Location; readonly to: Location },
  ): Iterable<StoredObject> | AsyncIterable<StoredObject>;
}

/** A store as the hub asks it. */
export class StoreArchive implements Archive {
  readonly publisher: number;
  readonly #store: TrackStore;
  readonly #priority: number;
  readonly #onError: (error: unknown) => void;

  constructor(
    store: TrackStore,
    options: { publisher: number; priority: number; onError(error: unknown): void },
  ) {
    this.publisher = options.publisher;
    this.#store = store;
    this.#priority = options.priority;
    this.#onError = options.onError;
  }

  read({ range, descending }: { range: Range; descending: boolean }, sink: FetchSink): () => void {
    let cancelled = false;
    const copy = async () => {
      let received = 0;
      for await (const object of descending ? this.#descending(range) : this.#ascending(range)) {
        if (!cancelled) sink.item(object);
        if (!cancelled) await sink.busy?.(received += object.body.frame.length);
        if (cancelled) return;
      }
    };
    copy().then(() => cancelled || sink.end("complete"), (error) => {
      this.#onError(error);
      if (!cancelled) sink.end("reset");
    });
    return () => cancelled = true;
  }

  async *#ascending({ start, end }: Range): AsyncGenerator<MoqObject, void> {
    let last: Location | undefined;
    for await (const stored of this.#store.read({ from: start, to: end })) {
      const at = checkLocation(stored);
      if (last && compare(at, last) <= 0) {
        throw new RangeError("a store must give its Objects in ascending order");
      }
      last = at;
      if (compare(at, end) > 0) return;
      if (compare(at, start) >= 0) yield this.#objectOf(stored, at);
    }
  }

  /** A store only ascends. So the range is read for its newest Groups, and then what is left of it for the next. */
  async *#descending({ start, end }: Range): AsyncGenerator<MoqObject, void> {
    for (let more = true; more;) {
      const groups: MoqObject[][] = [];
      let bytes = 0;
      more = false;
      for await (const object of this.#ascending({ start, end })) {
        if (groups.at(-1)?.[0]?.group === object.group) groups.at(-1)!.push(object);
        else groups.push([object]);
        bytes += sizeOf(object);
        if (bytes <= REVERSED_BYTES) continue;
        const dropped = groups.splice(0, groups.length >> 1).flat();
        for (const each of dropped) bytes -= sizeOf(each);
        more ||= dropped.length > 0;
      }
      if (more) end = predecessor({ group: groups[0]![0]!.group, object: 0 });
      yield* groups.reverse().flat();
    }
  }

  #objectOf({ payload, subgroup = 0, properties }: StoredObject, { group, object }: Location): MoqObject {
    if (!(payload instanceof Uint8Array)) throw new TypeError("a payload must be a Uint8Array");
    const encoded = properties ? checkProperties(properties, MAX_OBJECT_PROPERTIES) : EMPTY;
    return {
      group,
      object,
      subgroup: subgroup === "datagram" ? undefined : checkInteger(subgroup, "a Subgroup ID"),
      priority: this.#priority,
      body: new Body({ payload, properties: encoded }, subgroup !== "datagram"),
    };
  }
}

function sizeOf({ body }: MoqObject): number {
  return body.frame.length + OBJECT_BYTES;
}
