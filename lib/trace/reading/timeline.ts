import type { TrackFigures } from "./track_figures.ts";

/** The shortest interval, in milliseconds. */
const FINEST_MS = 100;

/** Beyond this many intervals of all tracks together, neighbours are merged. It keeps a page to a few megabytes. */
const MAX_INTERVALS = 150_000;

/** What happened to one track in one interval. */
export interface Interval {
  /** Bytes. */
  received: number;
  sent: number;
  /** Objects. */
  drops: number;
  /** The longest hold, in milliseconds, and its cause. */
  hold: number;
  holdCause: string;
  dropCauses: readonly string[];
}

const NOTHING: Interval = {
  received: 0,
  sent: 0,
  drops: 0,
  hold: 0,
  holdCause: "",
  dropCauses: [],
};

/** Each track's events over time, in intervals that grow with the trace. Empty intervals are not kept. */
export class Timeline {
  /** The length of an interval, in milliseconds. */
  step = FINEST_MS;
  #tracks = new Map<TrackFigures, Map<number, Interval>>();
  #size = 0;
  #limit = MAX_INTERVALS;

  add(track: TrackFigures, time: number, change: Partial<Interval>): void {
    this.#merge(track, Math.floor(time / this.step), { ...NOTHING, ...change });
    if (this.#size > this.#limit) this.#coarsen();
  }

  /** A track's intervals by their number, from 0 at the session's start. */
  of(track: TrackFigures): ReadonlyMap<number, Interval> | undefined {
    return this.#tracks.get(track);
  }

  #merge(track: TrackFigures, index: number, more: Interval): void {
    let intervals = this.#tracks.get(track);
    if (!intervals) this.#tracks.set(track, intervals = new Map());
    const sum = intervals.get(index);
    if (!sum) {
      this.#size++;
      return void intervals.set(index, more);
    }
    for (const key of ["received", "sent", "drops"] as const) sum[key] += more[key];
    if (more.hold > sum.hold) [sum.hold, sum.holdCause] = [more.hold, more.holdCause];
    if (more.drops > 0) sum.dropCauses = [...new Set([...sum.dropCauses, ...more.dropCauses])];
  }

  #coarsen(): void {
    const fine = this.#tracks;
    this.#tracks = new Map();
    this.#size = 0;
    this.step *= 2;
    for (const [track, intervals] of fine) {
      for (const [index, interval] of intervals) this.#merge(track, Math.floor(index / 2), interval);
    }
    // Every track has an interval, however long that is.
    this.#limit = MAX_INTERVALS + 2 * fine.size;
  }
}
