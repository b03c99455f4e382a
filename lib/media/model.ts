/** What the parts of this folder pass each other. */

import type { Id } from "../wire/mod.ts";

/** How a track of pictures is coded and shown. */
export interface VideoFormat {
  readonly kind: "video";
  readonly config: VideoDecoderConfig;
  /** Degrees clockwise. */
  readonly rotation?: 0 | 90 | 180 | 270;
  /** Whether it is mirrored after the rotation. */
  readonly flip?: boolean;
}

/** How a track of sound is coded. */
export interface AudioFormat {
  readonly kind: "audio";
  readonly config: AudioDecoderConfig;
}

/** What a container or a catalog says of a track. */
export type Format = (VideoFormat | AudioFormat) & {
  /** A code of ISO 639-2. */
  readonly language?: string;
  readonly label?: string;
  /** The most bits a second. */
  readonly bitrate?: number;
  /** Whether its times are rounded to milliseconds, as Matroska's are. */
  readonly rounded?: boolean;
};

/** A coded frame as a container has it. Times are in seconds. */
export interface Packet {
  /** The ID of its track in the container. */
  readonly track: number;
  /** When it is shown. */
  readonly time: number;
  /** 0 if the container does not say. */
  readonly duration: number;
  /** Whether decoding can begin with it. */
  readonly key: boolean;
  readonly data: Uint8Array;
  /** Whether its time has nothing to do with those before it. */
  readonly restart?: boolean;
}

/** A track as CMAF has it. */
export interface MediaTrack {
  readonly format: Format;
  /** Ticks a second. */
  readonly timescale: number;
  /** The CMAF header. */
  readonly header: Uint8Array;
  /** Turns a packet's data into an MP4 sample. */
  readonly toSample: (data: Uint8Array) => Uint8Array;
  /** Frames a second, for video. */
  readonly framerate?: number;
}

/** A coded frame as CMAF has it. Times are in its track's ticks. */
export interface Frame {
  readonly track: MediaTrack;
  /** When it is decoded. */
  readonly time: number;
  readonly duration: number;
  /** How long after `time` it is shown. */
  readonly delay: number;
  readonly key: boolean;
  readonly data: Uint8Array;
}

/** An input whose tracks are known. */
export interface Movie {
  readonly tracks: readonly MediaTrack[];
  /** A description of each track that is left out. */
  readonly skipped: readonly string[];
  /** Whether it comes at its own pace and only once, as from an encoder. */
  readonly live: boolean;
  frames(): AsyncIterable<Frame>;
}

/** A track that a catalog offers. */
export interface Offer {
  readonly name: string;
  readonly format: Format;
  /** The packets in one of its Objects. Rejects with a MediaError if that is damaged. */
  unpack(object: { readonly object: Id; readonly payload: Uint8Array }): Promise<Omit<Packet, "track">[]>;
}

/** Media that cannot be used. */
export class MediaError extends Error {
  override readonly name = "MediaError";
  /** The options with which ffmpeg would make usable media of it, if it can. */
  readonly cure?: string;

  constructor(message: string, cure?: string) {
    super(message);
    this.cure = cure;
  }
}

/** When a frame is decoded and when the next one is, in seconds. */
export function spanOf({ track, time, duration }: Frame): { start: number; end: number } {
  return { start: time / track.timescale, end: (time + duration) / track.timescale };
}
