/// <reference lib="dom" />
/** Captured tracks to coded frames. `mediabunny` reads them in each browser's own way, and repeats a screen that is still. */

import {
  type EncodedPacket,
  getFirstEncodableAudioCodec,
  getFirstEncodableVideoCodec,
  MediaStreamAudioTrackSource,
  MediaStreamVideoTrackSource,
  MkvOutputFormat,
  NullTarget,
  Output,
  Quality,
} from "mediabunny";
import { Fault, WHY } from "./faults.ts";
import type { Frame, Kind } from "./hang.ts";

/** A viewer who has lost a frame waits at most this long for the next picture. */
const KEY_FRAME_SECONDS = 1;

/** Bits a second. That of video is for each pixel of the picture, within bounds. */
const BITRATE = { audio: 64_000, pixel: 2, least: 300_000, most: 2_500_000 } as const;

/** The tracks to send, of which there is at least one. */
export type Tracks = Partial<Record<Kind, MediaStreamTrack>>;

/** Encodes until the signal aborts, and rejects with a Fault if it cannot. The tracks are left running. */
export async function encode(
  { video, audio }: Tracks,
  { take, signal }: { take(frame: Frame): void; signal: AbortSignal },
): Promise<void> {
  // The library encodes only into a file, so one is made that goes nowhere and holds nothing back.
  const output = new Output({ format: new MkvOutputFormat({ appendOnly: true }), target: new NullTarget() });
  const passOn = (kind: Kind, bitrate: number) => ({
    quality: new Quality({ bitrate }),
    onEncodedPacket(packet: EncodedPacket, meta?: EncodedVideoChunkMetadata | EncodedAudioChunkMetadata) {
      const { data, type, microsecondTimestamp: timestamp } = packet;
      const config = meta?.decoderConfig && { ...meta.decoderConfig, bitrate };
      if (!signal.aborted) take({ kind, data, timestamp, key: type === "key", config });
    },
  });
  const stopped = new Promise((resolve) => signal.addEventListener("abort", resolve));
  try {
    const ends = [stopped];
    if (video) {
      const { width = 1280, height = 720, frameRate } = video.getSettings();
      const bitrate = Math.max(BITRATE.least, Math.min(BITRATE.most, BITRATE.pixel * width * height));
      // H.264 takes no odd size, which a window may have.
      const size = { width: width - width % 2, height: height - height % 2 };
      const codec = await getFirstEncodableVideoCodec(["avc", "vp9", "vp8"], size);
      const source = new MediaStreamVideoTrackSource(video as MediaStreamVideoTrack, {
        ...passOn("video", bitrate),
        codec: codec!,
        keyFrameInterval: KEY_FRAME_SECONDS,
        // A window that is resized, or a phone that is turned, keeps the size that the catalog gives.
        sizeChangeBehavior: "contain",
        transform: width % 2 || height % 2 ? size : undefined,
      }, { frameRate: Math.round(frameRate || 30) });
      output.addVideoTrack(source);
      ends.push(source.errorPromise);
    }
    if (audio) {
      const codec = await getFirstEncodableAudioCodec(["opus", "aac"]);
      const source = new MediaStreamAudioTrackSource(audio as MediaStreamAudioTrack, {
        ...passOn("audio", BITRATE.audio),
        codec: codec!,
      });
      output.addAudioTrack(source);
      ends.push(source.errorPromise);
    }
    if (!signal.aborted) await Promise.all([output.start(), Promise.race(ends)]);
  } catch (cause) {
    throw new Fault(WHY.encoder, { cause });
  } finally {
    await output.cancel();
  }
}
