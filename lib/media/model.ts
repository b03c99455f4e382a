/** What the parts of this folder pass each other. */

/** An audio or video track of an MP4. */
export interface MediaTrack {
  readonly id: number;
  readonly kind: "video" | "audio";
  /** As RFC 6381 writes it. */
  readonly codec: string;
  /** Ticks a second. */
  readonly timescale: number;
  /** The ticks to add to its times, so that it keeps step with the others without an edit list. */
  readonly shift: number;
  /** What holds for a sample of a fragment that does not say otherwise. */
  readonly defaults: { readonly duration: number; readonly size: number; readonly flags: number };
  /** Catalog fields that describe it. */
  readonly details: Readonly<Record<string, string | number | undefined>>;
  /** Its `trak` box under that ID, with no samples and no edit list. */
  trak(id: number): Uint8Array;
}

/** One coded frame. Times are in its track's ticks. */
export interface Sample {
  /** When it is decoded. */
  readonly time: number;
  readonly duration: number;
  /** How long after `time` it is shown. */
  readonly delay: number;
  /** Whether decoding can begin with it. */
  readonly key: boolean;
  readonly data: Uint8Array;
}

/** Successive samples of one track: at least one. */
export interface Fragment {
  readonly track: MediaTrack;
  readonly samples: readonly Sample[];
}

/** An MP4 whose header has been read. */
export interface Movie {
  readonly tracks: readonly MediaTrack[];
  /** A description of each track that is left out. */
  readonly skipped: readonly string[];
  /** Its media in the order of the input. Only a file's can be read again. */
  fragments(): AsyncIterable<Fragment>;
}

/** Media that cannot be used. */
export class MediaError extends Error {
  override readonly name = "MediaError";
  /** The codec options with which ffmpeg would make usable media of it, if it can. */
  readonly cure?: string;

  constructor(message: string, cure?: string) {
    super(message);
    this.cure = cure;
  }
}

/** ffmpeg's options for video that any player takes. */
export const ENCODE_VIDEO = "-c:v libx264 -preset veryfast -tune zerolatency -pix_fmt yuv420p -g 30";

/** The same for video and audio. */
export const ENCODE = `${ENCODE_VIDEO} -c:a aac`;

/** When a fragment begins and ends, in seconds. */
export function spanOf({ track, samples }: Fragment): { start: number; end: number } {
  const last = samples.at(-1)!;
  return { start: samples[0]!.time / track.timescale, end: (last.time + last.duration) / track.timescale };
}
