/// <reference lib="dom" />
/** Coded frames as a `hang` broadcast: a catalog in JSON, and an Object for each frame in the legacy container. */

import type { ReconnectingWriter } from "../../client/reconnecting_writer.ts";
import { concat, varints } from "../../transport/varints.ts";

/** Each is also its track's name, which the shipped profiles match. */
export type Kind = "video" | "audio";

export const CATALOG = "catalog.json";

/** The publisher's priority of each track. Lower goes first. */
export const PRIORITY = { [CATALOG]: 0, audio: 64, video: 128 } as const;

/** The catalog is repeated this often, in microseconds of media, since a relay's cache keeps nothing for long. */
const CATALOG_US = 5e6;

const AUDIO_GROUP_US = 1e6;

/** What a decoder must know of a track. */
export type Config = Partial<VideoDecoderConfig & AudioDecoderConfig> & { readonly bitrate: number };

/** A coded frame. The first of a track has its `config`. */
export interface Frame {
  readonly kind: Kind;
  readonly data: Uint8Array;
  /** In microseconds, on one clock for all tracks. */
  readonly timestamp: number;
  readonly key: boolean;
  readonly config?: Config;
}

/** The writers of the catalog and of the kinds that are sent. */
export type Writers = Partial<Record<Kind | typeof CATALOG, Pick<ReconnectingWriter, "write" | "nextGroup">>>;

/** Writes frames to their tracks, and the catalog once every track has described itself. */
export class HangWriter {
  readonly #writers: Writers;
  readonly #renditions = new Map<Kind, object>();
  /** The timestamp at which each track's present Group began. */
  readonly #began = { [CATALOG]: -Infinity, audio: -Infinity };

  constructor(writers: Writers) {
    this.#writers = writers;
  }

  /** A track that has yet to give its first frame. While there is one, there is no catalog and nothing can be played. */
  get awaited(): Kind | undefined {
    return (["video", "audio"] as const).find((kind) => this.#writers[kind] && !this.#renditions.has(kind));
  }

  write({ kind, data, timestamp, key, config }: Frame): void {
    if (config) this.#describe(kind, renditionOf(config));
    const writer = this.#writers[kind]!;
    if (kind === "video" ? key : this.#isDue("audio", timestamp, AUDIO_GROUP_US)) writer.nextGroup();
    writer.write(concat(varints(Math.max(0, Math.round(timestamp))), data));
    if (!this.awaited && this.#isDue(CATALOG, timestamp, CATALOG_US)) this.#writeCatalog();
  }

  #describe(kind: Kind, rendition: object): void {
    if (JSON.stringify(rendition) === JSON.stringify(this.#renditions.get(kind))) return;
    this.#renditions.set(kind, rendition);
    this.#began[CATALOG] = -Infinity;
  }

  #isDue(track: "audio" | typeof CATALOG, timestamp: number, period: number): boolean {
    if (timestamp - this.#began[track] < period) return false;
    this.#began[track] = timestamp;
    return true;
  }

  #writeCatalog(): void {
    const sections = [...this.#renditions].map((
      [kind, rendition],
    ) => [kind, { renditions: { [kind]: rendition } }]);
    this.#writers[CATALOG]!.nextGroup();
    this.#writers[CATALOG]!.write(new TextEncoder().encode(JSON.stringify(Object.fromEntries(sections))));
  }
}

function renditionOf(config: Config): object {
  const { codec, codedWidth, codedHeight, numberOfChannels, bitrate, description } = config;
  // Opus is always decoded at 48 kHz, and up to two channels need no header.
  const isOpus = codec === "opus";
  return {
    ...{ codec, codedWidth, codedHeight, numberOfChannels, bitrate },
    sampleRate: isOpus ? 48_000 : config.sampleRate,
    description: description && !isOpus ? hexOf(description) : undefined,
    container: { kind: "legacy" },
  };
}

function hexOf(source: AllowSharedBufferSource): string {
  const bytes = ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
