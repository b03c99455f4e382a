/** The catalog's fields that describe a track, as far as its `trak` box tells them. */

import type { ISOFile } from "mp4box";
import type { MediaTrack } from "./model.ts";

type Trak = ISOFile["moov"]["traks"][number];

interface Descriptor {
  readonly data?: Uint8Array;
  findDescriptor(tag: number): Descriptor | undefined;
}

/** mp4box types an entry as the base of all kinds. */
type Entry = Record<"width" | "height" | "samplerate" | "channel_count", number> & {
  readonly btrt?: { readonly maxBitrate: number };
  readonly esds?: { readonly esd: Descriptor };
};

/** MSF requires a bitrate before the first frame (section 5.2.22), and ffmpeg's header may state none. */
const ESTIMATE = { perPixel: 3, perChannel: 64_000 } as const;

const TAG = { decoderConfig: 4, decoderSpecific: 5 } as const;

/** The channels of each of AAC's configurations. */
const AAC_CHANNELS = [undefined, 1, 2, 3, 4, 5, 6, 8];

/** AAC with parametric stereo, which makes two channels of one. */
const AAC_PS = 29;

/** What MSF asks of a track of this kind. */
export function detailsOf(trak: Trak, kind: MediaTrack["kind"]): MediaTrack["details"] {
  const entry = trak.mdia.minf.stbl.stsd.entries[0] as unknown as Entry;
  const { width, height } = entry;
  const bitrate = peakOf(trak) || entry.btrt?.maxBitrate;
  if (kind === "video") return { bitrate: bitrate || ESTIMATE.perPixel * width * height, width, height };
  const channels = aacChannels(entry) ?? entry.channel_count;
  return {
    bitrate: bitrate || ESTIMATE.perChannel * channels,
    // The entry's field has 16 bits, and is 0 for a higher rate.
    samplerate: entry.samplerate || trak.mdia.mdhd.timescale,
    channelConfig: String(channels),
  };
}

/** The bits a second of the fullest second in its index, or 0 if that is empty. */
function peakOf({ samples = [], mdia: { mdhd: { timescale } } }: Trak): number {
  const seconds = new Map<number, number>();
  for (const { dts, size } of samples) {
    const second = Math.floor(dts / timescale);
    seconds.set(second, (seconds.get(second) ?? 0) + size);
  }
  const last = samples.at(-1);
  const length = Math.min(1, last ? (last.dts + last.duration) / timescale : 0) || 1;
  return Math.round(8 * seconds.values().reduce((most, bytes) => Math.max(most, bytes), 0) / length);
}

/** ffmpeg writes 2 in the entry of any AAC, so the decoder's own configuration decides. */
function aacChannels({ esds }: Entry): number | undefined {
  const config = esds?.esd.findDescriptor(TAG.decoderConfig)?.findDescriptor(TAG.decoderSpecific)?.data;
  const [first = 0, second = 0] = config ?? [];
  return first >> 3 === AAC_PS ? 2 : AAC_CHANNELS[second >> 3 & 0xf];
}
