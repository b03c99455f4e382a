/**
 * Reads tracks and packets with mediabunny.
 *
 * mediabunny keeps an index of all that it has read, and looks ahead to learn each frame's duration. A stream is
 * therefore cut into pieces, each of which mediabunny reads as a small file of its own.
 */

import {
  BufferSource,
  type EncodedPacket,
  EncodedPacketSink,
  Input,
  type InputTrack,
  Logging,
  LogLevel,
  MATROSKA,
  MP4,
  MPEG_TS,
  QTFF,
  type Source,
  WEBM,
} from "mediabunny";
import type { PROMPT } from "../advice.ts";
import { type Format, MediaError, type Packet } from "../model.ts";

Logging.level = LogLevel.Silent;

/** The codecs that are published, as mediabunny names them. */
const CODECS: readonly (string | null)[] = ["avc", "hevc", "vp8", "vp9", "av1", "aac", "opus"];

/** A track that a container declares. */
export interface Listing {
  /** Absent for subtitles and data. */
  readonly kind?: Format["kind"];
  /** The codec's name, for messages. */
  readonly codec: string;
  /** Whether its codec is one that is published. */
  readonly usable: boolean;
  /** Set once the first key frame has been read, since some of it comes from there. */
  format?: Format;
}

/** A file or stream of one of the container formats. */
export interface Container {
  readonly name: keyof typeof PROMPT;
  /** Its tracks by ID. Reading may add to them. */
  readonly listings: ReadonlyMap<number, Listing>;
  /** Whether `batches` can be called only once. */
  readonly live: boolean;
  /** Its packets from the start, in lists of those that arrive together. Each track's are in decoding order. */
  batches(): AsyncIterable<Packet[]>;
}

/** Opens media, which takes its header from `initInput` if it has none. */
export function openInput(source: Uint8Array | Source, initInput?: Input): Input {
  return new Input({
    source: source instanceof Uint8Array ? new BufferSource(source) : source,
    formats: [MP4, QTFF, MATROSKA, WEBM, MPEG_TS],
    initInput,
  });
}

/** Runs a call of mediabunny, and blames the named part of the input for whatever goes wrong. */
export async function blaming<T>(part: string, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof MediaError) throw error;
    throw Object.assign(new MediaError(`its ${part} is damaged`), { cause: error });
  }
}

/** The tracks that a header declares. `all` names those of subtitles and data too, which mediabunny passes over. */
export async function listTracks(
  input: Input,
  all: readonly { entry: string }[] = [],
): Promise<Map<number, Listing>> {
  if (all.some(({ entry }) => entry === "encv" || entry === "enca")) throw new MediaError("it is encrypted");
  const listings = new Map<number, Listing>(
    all.map(({ entry }, at) => [at + 1, { codec: entry, usable: false }]),
  );
  for (const track of await input.getTracks()) {
    const codec = await track.getCodec();
    listings.set(track.id, {
      kind: track.isVideoTrack() ? "video" : track.isAudioTrack() ? "audio" : undefined,
      codec: codec ?? String(await track.getInternalCodecId()),
      usable: CODECS.includes(codec),
    });
  }
  return listings;
}

/** The format of a track whose codec is usable. */
export async function formatOf(track: InputTrack): Promise<Format> {
  const language = await track.getLanguageCode();
  const common = {
    language: language === "und" ? undefined : language,
    label: await track.getName() || undefined,
    bitrate: await track.getBitrate() || undefined,
    rounded: await track.getTimeResolution() <= 1000,
  };
  if (track.isAudioTrack()) return { ...common, kind: "audio", config: (await track.getDecoderConfig())! };
  if (!track.isVideoTrack()) throw new TypeError("the track is neither audio nor video");
  return {
    ...common,
    kind: "video",
    config: (await track.getDecoderConfig())!,
    rotation: await track.getRotation(),
    flip: await track.getFlip(),
  };
}

/** mediabunny's packet as one of ours. */
export function packetOf(track: InputTrack, { timestamp, duration, type, data }: EncodedPacket): Packet {
  return { track: track.id, time: timestamp, duration, key: type === "key" || track.isAudioTrack(), data };
}

/** All the packets of a piece. The listing of a track gets its format with its first key frame. */
export async function readPiece(piece: Input, listings: ReadonlyMap<number, Listing>): Promise<Packet[]> {
  const packets: Packet[] = [];
  for (const track of await piece.getTracks()) {
    const listing = listings.get(track.id);
    if (!listing?.kind) continue;
    const sink = new EncodedPacketSink(track);
    for (let next = await sink.getFirstPacket(); next; next = await sink.getNextPacket(next)) {
      const packet = packetOf(track, next);
      if (packet.key && listing.usable) listing.format ??= await formatOf(track);
      packets.push(packet);
    }
  }
  return packets;
}
