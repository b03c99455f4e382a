import type { Clock } from "../clock.ts";
import { compare, type Location, successor } from "../wire/mod.ts";
import type { StoredObject, TrackStore } from "./track_store.ts";

/** A generation is full at this age or size. The age is longer than a dead connection takes to show. */
const GENERATION = { ms: 20_000, bytes: 8 * 2 ** 20 } as const;

/** What an Object counts as besides its payload. */
const OBJECT_BYTES = 128;

/** Thrown for a range that reaches back further than what is kept. It is no fault of the application's. */
export const NOT_KEPT: Error = new Error("those Objects are no longer kept");

/** The last Objects of a track, from which a new session serves those that a lost one may not have delivered. */
export class RecentObjects implements TrackStore {
  readonly #clock: Clock;
  #older: StoredObject[] = [];
  #newer: StoredObject[] = [];
  /** Every Object from this Location on is kept. */
  #start: Location;
  #since: number;
  #bytes = 0;

  constructor(clock: Clock, start: Location) {
    this.#clock = clock;
    this.#start = start;
    this.#since = clock.now();
  }

  /** Keeps the track's next Object. */
  add(object: StoredObject): void {
    const now = this.#clock.now();
    if (this.#bytes >= GENERATION.bytes || now - this.#since >= GENERATION.ms) {
      const dropped = this.#older.at(-1);
      if (dropped) this.#start = successor(dropped);
      [this.#older, this.#newer, this.#since, this.#bytes] = [this.#newer, [], now, 0];
    }
    this.#newer.push(object);
    this.#bytes += object.payload.length + OBJECT_BYTES;
  }

  /** The track's next Object is not kept. A store cannot leave one out without denying it, so all before it goes too. */
  omit(location: Location): void {
    this.#start = successor(location);
    this.#older.length = this.#newer.length = this.#bytes = 0;
  }

  read({ from }: { readonly from: Location }): StoredObject[] {
    if (compare(from, this.#start) < 0) throw NOT_KEPT;
    return this.#older.concat(this.#newer);
  }
}
