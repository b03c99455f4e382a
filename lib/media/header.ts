/** Reads a `moov` box. */

import type { ISOFile } from "mp4box";
import { Buffer } from "node:buffer";
import { box, readBoxes } from "./boxes.ts";
import { cutShort } from "./bytes.ts";
import { detailsOf } from "./details.ts";
import { editOf, trim } from "./edits.ts";
import { ENCODE_VIDEO, MediaError, type MediaTrack, type Sample } from "./model.ts";
import { rewriteSoundEntry } from "./quicktime.ts";

type Trak = ISOFile["moov"]["traks"][number];

/** A sample that has yet to be read from its file. */
export interface IndexEntry extends Omit<Sample, "data"> {
  readonly track: MediaTrack;
  readonly offset: number;
  readonly size: number;
}

/** What a `moov` box tells. */
export interface Header {
  readonly tracks: readonly MediaTrack[];
  readonly skipped: readonly string[];
  /** Whether fragments may follow. */
  readonly fragmented: boolean;
  /** The samples that it lists itself, in the order of their times. */
  readonly index: readonly IndexEntry[];
}

const KINDS: Readonly<Record<string, MediaTrack["kind"]>> = { vide: "video", soun: "audio" };
const CODECS = { video: /^(avc[13]|av01|vp09)\./, audio: /^(mp4a\.(40\.(2|5|29)|67)|opus)$/ } as const;

/** About a day of video with its sound. */
const MAX_SAMPLES = 8_000_000;

/**
 * Throws a MediaError if it has no track to use, or video or audio only in a codec that players lack.
 * @param inputSize The size of the whole MP4, if it is known.
 */
export function readHeader(bytes: Uint8Array, inputSize = Infinity): Header {
  const moov = Buffer.from(bytes);
  return readBoxes(moov, "header", (file) => {
    const rewritten = file.moov.traks.filter((trak) => codecOf(trak) === "mp4a").map(entryOf)
      .filter((entry) => rewriteSoundEntry(moov.subarray(entry!.start!, entry!.start! + entry!.size)));
    if (rewritten.length > 0) return readHeader(moov, inputSize);
    const traks = usable(file.moov.traks);
    listSamples(file, traks, inputSize);
    const fragmented = !!file.moov.mvex;
    const edits = traks.map((trak) => editOf(trak, file.moov.mvhd.timescale));
    // No time may be negative, so all tracks start as much later as the earliest needs.
    const start = Math.max(0, ...edits.map(({ shift }) => -shift));
    const tracks = traks.map((trak, at) => describe(file, trak, { moov, shift: edits[at]!.shift + start }));
    const lists = traks.map((trak, at) => indexOf(trak, tracks[at]!));
    const index = (fragmented ? lists.flat() : trim(lists, {
      start,
      ends: edits.map(({ end }) => start + end),
    }))
      .sort((a, b) => a.time / a.track.timescale - b.time / b.track.timescale);
    const skipped = file.moov.traks.filter((trak) => !traks.includes(trak))
      .map((trak) => `track ${trak.tkhd.track_id} (${entryOf(trak)?.type ?? trak.mdia.hdlr.handler})`);
    return { tracks, skipped, index, fragmented };
  });
}

const kindOf = (trak: Trak) => KINDS[trak.mdia.hdlr.handler];
const entryOf = (trak: Trak) => trak.mdia.minf.stbl.stsd.entries[0];
const codecOf = (trak: Trak) => entryOf(trak)?.getCodec().replace(/^Opus$/, "opus") ?? "unknown";

function usable(all: Trak[]): Trak[] {
  const traks = all.filter((trak) => kindOf(trak) && CODECS[kindOf(trak)!].test(codecOf(trak)));
  const [video, audio] = ["video", "audio"].map((kind) =>
    traks.some((trak) => kindOf(trak) === kind) ? undefined : all.find((trak) => kindOf(trak) === kind)
  );
  if (video || audio) {
    const faults = [
      video && `its video is ${codecOf(video)}, not H.264, AV1 or VP9`,
      audio && `its audio is ${codecOf(audio)}, not AAC or Opus`,
    ];
    const cure = `${video ? ENCODE_VIDEO : "-c:v copy"} -c:a ${audio ? "aac" : "copy"}`;
    throw new MediaError(faults.filter(Boolean).join(", and "), cure);
  }
  if (traks.length === 0) throw new MediaError("it has no video or audio track");
  if (traks.some((trak) => !(trak.mdia.mdhd.timescale > 0))) throw new MediaError("a track has no timescale");
  return traks;
}

function describe(
  file: ISOFile,
  trak: Trak,
  { moov, shift }: { moov: Uint8Array; shift: number },
): MediaTrack {
  const { tkhd, mdia: { mdhd, hdlr, minf } } = trak;
  const copy = ({ start, size }: { start?: number; size: number }) =>
    Buffer.from(moov.subarray(start!, start! + size));
  const kind = kindOf(trak)!;
  const trex = file.moov.mvex?.trexs?.find(({ track_id }) => track_id === tkhd.track_id);
  const [trackHeader, mediaHeader] = [copy(tkhd), copy(mdhd)];
  // A live track has no duration. Version 1 of both boxes has times of 64 bits.
  trackHeader.fill(0, ...(tkhd.version === 1 ? [36, 44] as const : [28, 32] as const));
  mediaHeader.fill(0, ...(mdhd.version === 1 ? [32, 40] as const : [24, 28] as const));
  const tables = [box("stts", [0, 0]), box("stsc", [0, 0]), box("stsz", [0, 0, 0]), box("stco", [0, 0])];
  const media = box(
    "mdia",
    mediaHeader,
    box("hdlr", [0, 0], hdlr.handler, [0, 0, 0], "\0"),
    box(
      "minf",
      kind === "video" ? box("vmhd", [1, 0, 0]) : box("smhd", [0, 0]),
      box("dinf", box("dref", [0, 1], box("url ", [1]))),
      box("stbl", copy(minf.stbl.stsd), ...tables),
    ),
  );
  return {
    id: tkhd.track_id,
    kind,
    codec: codecOf(trak),
    timescale: mdhd.timescale,
    shift: Math.round(shift * mdhd.timescale),
    defaults: {
      duration: trex?.default_sample_duration ?? 0,
      size: trex?.default_sample_size ?? 0,
      flags: trex?.default_sample_flags ?? 0,
    },
    details: detailsOf(trak, kind),
    trak(id) {
      trackHeader.writeUInt32BE(id, tkhd.version === 1 ? 28 : 20);
      return box("trak", trackHeader, media);
    },
  };
}

/** Has mp4box list the samples of each track, once their number is known to be plausible. */
function listSamples(file: ISOFile, traks: readonly Trak[], inputSize: number): void {
  for (const trak of traks) {
    const { stsz, stz2 } = trak.mdia.minf.stbl;
    const count = stsz?.sample_count ?? stz2?.sample_sizes.length ?? 0;
    if (count > MAX_SAMPLES) throw new MediaError("its index is too long", "-c copy");
    if (stsz?.sample_size) {
      if (count * stsz.sample_size > inputSize) throw cutShort();
      stsz.sample_sizes = Array(count).fill(stsz.sample_size);
    }
    trak.samples = [];
    if (count > 0) file.buildTrakSampleLists(trak);
  }
}

function indexOf(trak: Trak, track: MediaTrack): IndexEntry[] {
  return trak.samples.map(({ dts, cts, duration, is_sync, offset, size }) => {
    if (![dts, cts, duration, offset, size].every(Number.isSafeInteger)) {
      throw new RangeError("no such sample");
    }
    const key = is_sync || track.kind === "audio";
    return { track, time: dts + track.shift, duration, delay: cts - dts, key, offset, size };
  });
}
