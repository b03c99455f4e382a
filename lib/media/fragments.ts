/** Reads `moof` and `mdat` boxes. */

import type { ISOFile } from "mp4box";
import { NOT_SYNC, readBoxes } from "./boxes.ts";
import { boxesOf, type Bytes, cutShort, readAll } from "./bytes.ts";
import { type Fragment, MediaError, type MediaTrack, type Sample } from "./model.ts";

type Traf = ISOFile["moofs"][number]["trafs"][number];

/** The flags that say which fields a `tfhd` and a `trun` have. */
const TFHD = { base: 0x1, duration: 0x8, size: 0x10, flags: 0x20, baseIsMoof: 0x2_0000 } as const;
const TRUN = { offset: 0x1, firstFlags: 0x4 } as const;

const MAX_RUN = 2 ** 20;

/** The contents of a box, and their place in the input. */
interface Stretch {
  readonly start: number;
  readonly data: Uint8Array;
}

/** The fragments of `tracks` from a position on: one for each `traf`. */
export async function* readFragments(
  bytes: Bytes,
  tracks: readonly MediaTrack[],
  from = 0,
): AsyncGenerator<Fragment, void> {
  const times = new Map<MediaTrack, number>();
  let moof: Stretch | undefined;
  for await (const place of boxesOf(bytes, from)) {
    const { type, start } = place;
    if (type === "moov") throw new MediaError("a second MP4 begins inside it");
    if (type === "moof") moof = { start, data: await readAll(bytes, place) };
    if (type !== "mdat" || !moof) continue;
    const mdat = { start, data: await readAll(bytes, place) };
    const { start: origin, data } = moof;
    moof = undefined;
    yield* readBoxes(data, `fragment at byte ${origin}`, ({ moofs }) => {
      const cursor = { origin, position: origin, mdat, times };
      return moofs[0]!.trafs.flatMap((traf) => {
        const track = tracks.find(({ id }) => id === traf.tfhd.track_id);
        const samples = samplesOf(traf, track, cursor);
        return track && samples.length > 0 ? [{ track, samples }] : [];
      });
    });
  }
  if (moof) throw cutShort();
}

/** How far the reading of one `moof` has come. */
interface Cursor {
  readonly origin: number;
  readonly mdat: Stretch;
  /** Where each track's last fragment ended. */
  readonly times: Map<MediaTrack, number>;
  position: number;
}

/** A track that is left out is still walked, since the next one's data may begin where its own ends. */
function samplesOf({ tfhd, tfdt, truns }: Traf, track: MediaTrack | undefined, cursor: Cursor): Sample[] {
  const { mdat, times } = cursor;
  const has = (flag: number) => (tfhd.flags! & flag) !== 0;
  const usual = {
    duration: has(TFHD.duration) ? tfhd.default_sample_duration : track?.defaults.duration ?? 0,
    size: has(TFHD.size) ? tfhd.default_sample_size : track?.defaults.size ?? 0,
    flags: has(TFHD.flags) ? tfhd.default_sample_flags : track?.defaults.flags ?? 0,
  };
  const base = has(TFHD.base)
    ? tfhd.base_data_offset
    : has(TFHD.baseIsMoof)
    ? cursor.origin
    : cursor.position;
  const shift = track?.shift ?? 0;
  let time = tfdt ? tfdt.baseMediaDecodeTime + shift : (track && times.get(track)) ?? shift;
  // ffmpeg can write a negative time, which reads as one near 2^64.
  if (!Number.isSafeInteger(time)) time = 0;
  const samples: Sample[] = [];
  cursor.position = base;
  for (const run of truns ?? []) {
    if (run.sample_count > MAX_RUN) throw new RangeError("too many samples");
    if (run.flags! & TRUN.offset) cursor.position = base + run.data_offset;
    for (let index = 0; index < run.sample_count; index++) {
      const size = run.sample_size[index] ?? usual.size;
      const at = cursor.position - mdat.start;
      cursor.position += size;
      if (!track) continue;
      if (at < 0 || at + size > mdat.data.length) throw new RangeError("a sample lies outside its mdat");
      const duration = run.sample_duration[index] ?? usual.duration;
      const flags = index === 0 && run.flags! & TRUN.firstFlags
        ? run.first_sample_flags
        : run.sample_flags[index] ?? usual.flags;
      const key = track.kind === "audio" || !(flags & NOT_SYNC);
      const delay = (run.sample_composition_time_offset[index] ?? 0) | 0;
      samples.push({ time, duration, delay, key, data: mdat.data.subarray(at, at + size) });
      time += duration;
    }
  }
  if (!track) return samples;
  const before = times.get(track) ?? time;
  times.set(track, time);
  // With `frag_every_frame`, ffmpeg can give a frame the time of the next one, and no duration.
  const misdated = samples.length === 1 && samples[0]!.duration === 0 && before < time;
  return misdated ? [{ ...samples[0]!, time: before, duration: time - before }] : samples;
}
