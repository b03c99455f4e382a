/** Writes CMAF. mediabunny writes the header, but it can begin a fragment only at a key frame, so those are written here. */

import {
  EncodedAudioPacketSource,
  EncodedPacket,
  EncodedVideoPacketSource,
  Mp4OutputFormat,
  NullTarget,
  Output,
  type VideoCodec,
} from "mediabunny";
import { Buffer } from "node:buffer";
import { blaming, formatOf, openInput } from "./containers/demuxer.ts";
import type { Format, Frame, MediaTrack } from "./model.ts";
import { samplerOf } from "./samples.ts";

/** Ticks a second of video. The frames of all usual rates last a whole number of them. */
const VIDEO_TIMESCALE = 360_000;

const SAMPLE_FLAGS = { key: 0x200_0000, delta: 0x101_0000 } as const;

/** mediabunny's name for each codec, by the first letters of its RFC 6381 string. */
const VIDEO_CODECS: Readonly<Record<string, VideoCodec>> = {
  avc: "avc",
  hev: "hevc",
  hvc: "hevc",
  vp8: "vp8",
  vp0: "vp9",
  av0: "av1",
};

/** Whether a track in this codec can be written. */
export function canWrite(codec: string): boolean {
  return codec.slice(0, 3) in VIDEO_CODECS || /^(opus$|mp4a\.(40\.|6[678]$))/.test(codec);
}

/** The CMAF form of a track. Where the format has no description, that is taken from the key frame. */
export function toTrack(source: Format, keyFrame?: Uint8Array): Promise<MediaTrack> {
  return blaming(`${source.kind} format`, async () => {
    const header = await writeHeader([source], keyFrame);
    const [written] = await openInput(header).getTracks();
    const format = { ...await formatOf(written!), bitrate: source.bitrate, rounded: source.rounded };
    return { format, header, timescale: await written!.getTimeResolution(), toSample: samplerOf(source) };
  });
}

/** The header of a fragmented MP4 with these tracks, whose IDs count from 1. The same tracks give the same bytes. */
export async function writeHeader(formats: readonly Format[], keyFrame?: Uint8Array): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  const keep = (box: Uint8Array) => parts.push(box.slice());
  const output = new Output({
    format: new Mp4OutputFormat({ fastStart: "fragmented", onFtyp: keep, onMoov: keep }),
    target: new NullTarget(),
  });
  output.setMetadataTags({ creationTime: null });
  for (const format of formats) {
    const common = {
      languageCode: format.language?.match(/^[a-z]{3}$/)?.[0],
      name: format.label,
      primingPacket: keyFrame && new EncodedPacket(keyFrame, "key", 0, 0),
    };
    if (format.kind === "audio") {
      const opus = format.config.codec === "opus";
      // mediabunny refuses the codec strings of AAC's rarer profiles, and takes the profile from the description anyway.
      const decoderConfig = { ...format.config, codec: opus ? "opus" : "mp4a.40.2" };
      output.addAudioTrack(new EncodedAudioPacketSource(opus ? "opus" : "aac"), { ...common, decoderConfig });
    } else {
      const { config, rotation, flip } = format;
      const source = new EncodedVideoPacketSource(VIDEO_CODECS[config.codec.slice(0, 3)]!);
      // mediabunny takes the timescale from the frame rate.
      output.addVideoTrack(source, {
        ...common,
        decoderConfig: config,
        rotation,
        flip,
        frameRate: VIDEO_TIMESCALE,
      });
    }
  }
  await output.start();
  await output.finalize();
  return Buffer.concat(parts);
}

/** A `moof` and its `mdat`, for the track that has this ID in the header. */
export function writeChunk(
  { time, duration, delay, key, data }: Frame,
  id: number,
  sequence: number,
): Uint8Array {
  const flags = key ? SAMPLE_FLAGS.key : SAMPLE_FLAGS.delta;
  const moof = (dataOffset: number) =>
    box(
      "moof",
      box("mfhd", words(0, sequence)),
      box(
        "traf",
        // Offsets count from the moof, the time has 64 bits, and the sample has all four fields, with a signed delay.
        box("tfhd", words(0x2_0000, id)),
        box("tfdt", words(0x100_0000, Math.floor(time / 2 ** 32), time % 2 ** 32)),
        box("trun", words(0x100_0f01, 1, dataOffset, duration, data.length, flags, delay)),
      ),
    );
  return Buffer.concat([moof(moof(0).length + 8), box("mdat", data)]);
}

function box(type: string, ...contents: Uint8Array[]): Uint8Array {
  const size = contents.reduce((sum, part) => sum + part.length, 8);
  return Buffer.concat([words(size), Buffer.from(type), ...contents]);
}

function words(...values: number[]): Uint8Array {
  const bytes = Buffer.alloc(4 * values.length);
  values.forEach((value, index) => bytes.writeUInt32BE(value >>> 0, 4 * index));
  return bytes;
}
