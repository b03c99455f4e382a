/** Edit lists, which a live track cannot have: their effect goes into its times and its choice of samples. */

import type { ISOFile } from "mp4box";
import type { MediaTrack, Sample } from "./model.ts";

/** How many seconds of audio before a cut are kept, for the decoder to settle. */
const PRE_ROLL = 0.1;

/** What an edit list does to its track, in seconds. */
export interface Edit {
  /** What it adds to each time. */
  readonly shift: number;
  /** When the track ends, if it is cut there. */
  readonly end: number;
}

/** Of a list that joins several stretches, only the first one's start counts. */
export function editOf({ edts, mdia }: ISOFile["moov"]["traks"][number], movieTimescale: number): Edit {
  const entries = edts?.elst?.entries ?? [];
  let delay = 0;
  for (const entry of entries) {
    const length = entry.segment_duration / (movieTimescale || 1);
    if (entry.media_time >= 0) {
      const end = entry === entries.at(-1) && length > 0 ? delay + length : Infinity;
      return { shift: delay - entry.media_time / mdia.mdhd.timescale, end };
    }
    delay += length;
  }
  return { shift: delay, end: Infinity };
}

/**
 * Each track's samples from the time `start` to its own end, and those that decoding them needs. Video therefore
 * begins at the keyframe before a cut, and audio with it.
 */
export function trim<T extends Omit<Sample, "data"> & { readonly track: MediaTrack }>(
  lists: readonly (readonly T[])[],
  { start, ends }: { start: number; ends: readonly number[] },
): T[] {
  const shown = ({ time, delay, track }: T) => (time + delay) / track.timescale;
  const keyAt = (list: readonly T[], time: number) =>
    Math.max(0, list.findLastIndex((sample) => sample.key && shown(sample) <= time + 1e-3));
  const isVideo = (list: readonly T[]) => list[0]?.track.kind === "video";
  const picture = Math.min(start, ...lists.filter(isVideo).map((list) => shown(list[keyAt(list, start)]!)));
  return lists.flatMap((list, at) =>
    list.slice(
      keyAt(list, isVideo(list) ? start : picture - PRE_ROLL),
      list.findLastIndex((sample) => shown(sample) < ends[at]!) + 1,
    )
  );
}
