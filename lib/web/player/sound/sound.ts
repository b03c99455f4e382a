/** The sound of a broadcast, from its Objects to the speaker. */

import { toByteString } from "../../../bytes.ts";
import type { NamespaceText } from "../../../wire/mod.ts";
import { fromBase64, type Language } from "../catalog.ts";
import { Feed } from "../feed.ts";
import { chunkReader, descriptionOf } from "../frames.ts";
import type { Playhead } from "../playhead.ts";
import type { Speaker } from "./speaker.ts";
import { stereoOf } from "./stereo.ts";

/** The subscriber's priority: ahead of every picture. */
const PRIORITY = 10;

/** A frame that is at most this far behind the newest is a copy or has been overtaken. Further back, time has started over. */
const REWIND_MS = 500;

/** Options of {@linkcode Sound}. */
export interface SoundOptions {
  readonly namespace: NamespaceText;
  readonly playhead: Playhead;
  readonly speaker: Speaker;
}

/** How WebCodecs is to decode a track. */
export function decoderConfigOf({ config }: Language): AudioDecoderConfig {
  const { codec, sampleRate, numberOfChannels } = config;
  if (codec.toLowerCase() !== "opus") {
    return { codec, sampleRate, numberOfChannels, description: descriptionOf(config) };
  }
  // Up to two channels need no header.
  const { container } = config;
  const description = numberOfChannels <= 2
    ? undefined
    : container.kind === "cmaf"
    ? opusHeadIn(fromBase64(container.init))
    : descriptionOf(config);
  return { codec: "opus", sampleRate: 48_000, numberOfChannels, description };
}

/** WebCodecs reads Ogg's header (RFC 7845), which is MP4's `dOps` with a name, another version and its integers reversed. */
function opusHeadIn(init: Uint8Array): Uint8Array | undefined {
  const type = toByteString(init).indexOf("dOps");
  if (type < 0) return undefined;
  // Its last field has a byte for each channel.
  const dOps = init.subarray(type + 4, type + 17 + init[type + 5]!);
  const head = Uint8Array.of(...new TextEncoder().encode("OpusHead"), 1, ...dOps.subarray(1));
  // The pre-skip is left to the timestamps.
  head.fill(0, 10, 12);
  head.subarray(12, 16).reverse();
  head.subarray(16, 18).reverse();
  return head;
}

/** Receives and plays one audio track, whatever becomes of the picture. */
export class Sound extends Feed {
  /** The newest timestamp that has arrived, in milliseconds. */
  newest?: number;
  #arrivedAt = -Infinity;
  /** When a frame was last decoded. */
  decodedAt = -Infinity;
  readonly #options: SoundOptions;
  readonly #config: AudioDecoderConfig;
  readonly #read: ReturnType<typeof chunkReader>;
  #decoder?: AudioDecoder;
  /** The timestamps of the frames in the decoder. Chromium's own count on from the first, and so hide every hole. */
  #pending: number[] = [];

  constructor(readonly language: Language, options: SoundOptions) {
    // Every frame can be decoded alone, so the past is of no use.
    super({
      namespace: options.namespace,
      name: language.name,
      priority: PRIORITY,
      take: ({ payload }) => this.#take(payload),
    });
    this.#options = options;
    this.#config = decoderConfigOf(language);
    this.#read = chunkReader(language.config);
  }

  override close(): void {
    super.close();
    if (this.#decoder?.state === "configured") this.#decoder.close();
  }

  #take(payload: Uint8Array): void {
    for (const { timestamp, payload: data } of this.#read(payload).flatMap(({ frames }) => frames)) {
      const [time, now] = [timestamp / 1000, performance.now()];
      if (time <= this.newest! && this.newest! - time < REWIND_MS && now - this.#arrivedAt < REWIND_MS) {
        continue;
      }
      if (Math.abs(time - this.newest!) > REWIND_MS) this.#options.playhead.catchUp(now);
      if (time < this.newest!) this.#options.speaker.clear();
      [this.newest, this.#arrivedAt] = [time, now];
      // A decoder closes itself at a frame that it cannot decode.
      if (this.#decoder?.state !== "configured") this.#restart();
      this.#pending.push(time);
      this.#decoder!.decode(new EncodedAudioChunk({ type: "key", timestamp, data }));
    }
  }

  #restart(): void {
    this.#pending = [];
    this.#decoder = new AudioDecoder({ output: (data) => this.#play(data), error() {} });
    this.#decoder.configure(this.#config);
  }

  #play(data: AudioData): void {
    const { numberOfChannels, numberOfFrames, sampleRate: rate } = data;
    const planes = Array.from({ length: numberOfChannels }, (_, planeIndex) => {
      const plane = new Float32Array(numberOfFrames);
      data.copyTo(plane, { planeIndex, format: "f32-planar" });
      return plane;
    });
    // A decoder may give nothing for its first frames. While its own timestamps are true, they show that.
    const own = this.#pending.findIndex((time) => Math.abs(time - data.timestamp / 1000) < 2);
    const time = this.#pending.splice(0, Math.max(0, own) + 1).at(-1) ?? data.timestamp / 1000;
    data.close();
    if (numberOfFrames === 0) return;
    const { playhead, speaker } = this.#options;
    // A frame counts as there once it is decoded, which can take a busy Firefox 100 ms.
    this.decodedAt = performance.now();
    playhead.arrived("audio", time, { now: this.decodedAt, latency: speaker.latency });
    speaker.add({ time: time / 1000, rate, planes: stereoOf(planes) }, playhead);
  }
}
