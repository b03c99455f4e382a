import type { ReceivedObject } from "../client/mod.ts";
import { compare, type Location, successor } from "../wire/mod.ts";
import { writeFragment, writeHeader } from "./boxes.ts";
import { memoryBytes } from "./bytes.ts";
import { readFragments } from "./fragments.ts";
import { type Fragment, MediaError, type MediaTrack, spanOf } from "./model.ts";

/** A step back of more seconds than this is no encoder's rounding. */
const RESTART = 0.25;

/** How far a track has been written. */
interface Progress {
  /** The last Object, unless the track has started over since. */
  last?: Location;
  /** When its last Object begins and ends in the MP4, in seconds. */
  start: number;
  end: number;
  /** The seconds that are added to the publisher's times. */
  shift: number;
  /** How many of the recording's splices the track has been through. */
  splices: number;
}

/** CMSF tracks as one fragmented MP4. When the publisher's times go back, the MP4's go on. */
export class Recording {
  readonly #tracks: readonly MediaTrack[];
  readonly #progress = new Map<MediaTrack, Progress>();
  /** The latest splice, whose shift all tracks take up so that they stay in step. */
  #splice = { count: 0, shift: 0 };
  #sequence = 0;

  constructor(tracks: readonly MediaTrack[]) {
    this.#tracks = tracks;
  }

  /** What the MP4 begins with. */
  get header(): Uint8Array {
    return writeHeader(this.#tracks);
  }

  /** Whether it has no frame yet. */
  get isEmpty(): boolean {
    return this.#sequence === 0;
  }

  /** The track's next Objects are a new publisher's, and may have lower IDs. */
  restart(track: MediaTrack): void {
    const progress = this.#progress.get(track);
    if (progress) progress.last = undefined;
  }

  /** The Object's part of the MP4. It has none if it is late, or is video that needs a frame that is missing. */
  async add(
    track: MediaTrack,
    object: Pick<ReceivedObject, "group" | "object" | "payload">,
  ): Promise<Uint8Array[]> {
    const last = this.#progress.get(track)?.last;
    if (last && compare(object, last) <= 0) return [];
    const fragments = await Array.fromAsync(readFragments(memoryBytes(object.payload), [track]))
      .catch((error) => {
        if (!(error instanceof MediaError)) throw error;
        throw new MediaError(
          `Object ${object.group}:${object.object} of the ${track.kind}: ${error.message}`,
        );
      });
    const follows = last && compare(successor(last), object) === 0;
    if (!follows && !fragments[0]?.samples[0]?.key) return [];
    const progress = this.#progress.get(track) ??
      { start: -Infinity, end: -Infinity, shift: this.#splice.shift, splices: this.#splice.count };
    this.#progress.set(track, progress);
    progress.last = { group: object.group, object: object.object };
    const id = this.#tracks.indexOf(track) + 1;
    return fragments.map((fragment) => writeFragment(this.#place(fragment, progress), id, ++this.#sequence));
  }

  /** The fragment at its time in the MP4. */
  #place(fragment: Fragment, progress: Progress): Fragment {
    const { start, end } = spanOf(fragment);
    if (start + progress.shift < progress.start - RESTART) {
      if (progress.splices === this.#splice.count) {
        const latest = Math.max(...this.#progress.values().map((each) => each.end));
        this.#splice = { count: progress.splices + 1, shift: latest - start };
      }
      progress.splices = this.#splice.count;
      progress.shift = Math.max(this.#splice.shift, progress.end - start);
    }
    progress.start = start + progress.shift;
    progress.end = end + progress.shift;
    const { track, samples } = fragment;
    const ticks = Math.round(progress.shift * track.timescale);
    return ticks === 0
      ? fragment
      : { track, samples: samples.map((each) => ({ ...each, time: each.time + ticks })) };
  }
}
