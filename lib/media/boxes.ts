/** ISO BMFF boxes: mp4box reads them, and the few that CMAF needs are written here. */

import { BoxParser, createFile, type ISOFile, Log, MP4BoxBuffer } from "mp4box";
import { Buffer } from "node:buffer";
import { type Fragment, MediaError, type MediaTrack } from "./model.ts";

/** The sample flag of a frame that needs earlier ones. */
export const NOT_SYNC = 0x1_0000;

const DEPENDS_ON_OTHERS = 0x100_0000;
const DEPENDS_ON_NONE = 0x200_0000;
const ONE = 0x1_0000;

// mp4box would print what it dislikes, with the input's bytes in it, and has no level that is silent.
Log.error = () => {};

// mp4box would repeat a shared size for every sample, and an hour of a camera's PCM has 170 million.
BoxParser.box.stsz.prototype.parse = function (stream): void {
  this.parseFullHeader(stream);
  this.sample_size = stream.readUint32();
  this.sample_count = stream.readUint32();
  this.sample_sizes = [];
  const listed = this.sample_size === 0 ? this.sample_count : 0;
  while (this.sample_sizes.length < listed) this.sample_sizes.push(stream.readUint32());
};

/** Parses whole boxes and reads from them. Whatever goes wrong in either is the input's fault. */
export function readBoxes<T>(bytes: Uint8Array, what: string, read: (file: ISOFile) => T): T {
  try {
    const file = createFile();
    // mp4box's own sample lists would take any count on trust.
    file.buildSampleLists = file.updateSampleLists = () => {};
    file.appendBuffer(MP4BoxBuffer.fromArrayBuffer(new Uint8Array(bytes).buffer, 0));
    return read(file);
  } catch (error) {
    throw error instanceof MediaError ? error : new MediaError(`its ${what} is damaged`);
  }
}

/** A box with these contents. A number is 32 bits, and a string is ASCII. */
export function box(type: string, ...contents: (Uint8Array | string | readonly number[])[]): Uint8Array {
  const parts = contents.map((part) =>
    typeof part === "string" ? Buffer.from(part) : part instanceof Uint8Array ? part : words(part)
  );
  const size = parts.reduce((sum, part) => sum + part.length, 8);
  return Buffer.concat([words([size]), Buffer.from(type), ...parts]);
}

function words(values: readonly number[]): Uint8Array {
  const bytes = Buffer.alloc(4 * values.length);
  values.forEach((value, index) => bytes.writeUInt32BE(value >>> 0, 4 * index));
  return bytes;
}

/** The header of a fragmented MP4 with these tracks, whose IDs count from 1. */
export function writeHeader(tracks: readonly MediaTrack[]): Uint8Array {
  const identity = [ONE, 0, 0, 0, ONE, 0, 0, 0, 0x4000_0000];
  return Buffer.concat([
    box("ftyp", "iso6", [0], "iso6", tracks.length === 1 ? "cmfc" : "mp41"),
    box(
      "moov",
      box("mvhd", [0, 0, 0, 1000, 0, ONE, 0x100_0000, 0, 0], identity, [0, 0, 0, 0, 0, 0, tracks.length + 1]),
      ...tracks.map((track, index) => track.trak(index + 1)),
      box("mvex", ...tracks.map((_, index) => box("trex", [0, index + 1, 1, 0, 0, 0]))),
    ),
  ]);
}

/** A `moof` and its `mdat`, for the track that has this ID in the header. */
export function writeFragment({ samples }: Fragment, id: number, sequence: number): Uint8Array {
  const { time } = samples[0]!;
  const rows = samples.flatMap(({ duration, data, key, delay }) => [
    duration,
    data.length,
    key ? DEPENDS_ON_NONE : DEPENDS_ON_OTHERS | NOT_SYNC,
    delay,
  ]);
  const moof = (dataOffset: number) =>
    box(
      "moof",
      box("mfhd", [0, sequence]),
      box(
        "traf",
        // Offsets count from the moof, times have 64 bits, and each row has all four fields, with a signed delay.
        box("tfhd", [0x2_0000, id]),
        box("tfdt", [0x100_0000, Math.floor(time / 2 ** 32), time % 2 ** 32]),
        box("trun", [0x100_0f01, samples.length, dataOffset], rows),
      ),
    );
  return Buffer.concat([
    moof(moof(0).length + 8),
    box("mdat", Buffer.concat(samples.map(({ data }) => data))),
  ]);
}
