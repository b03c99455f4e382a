/** The two kinds of catalog, read into the one form that `@moq/watch` plays. */

import { Hang } from "@moq/watch";
import * as z from "zod/mini";

/** The most tracks of each kind that are taken. */
const MAX_TRACKS = 32;

/** A video track. */
export interface Rendition {
  readonly name: string;
  readonly config: Hang.Catalog.VideoConfig;
}

/** An audio track. */
export interface Language {
  readonly name: string;
  readonly config: Hang.Catalog.AudioConfig;
  /** As RFC 5646 writes it. */
  readonly lang?: string;
  readonly label?: string;
}

/** What a broadcast offers. */
export interface Programme {
  /** Alternatives, from the lowest bitrate to the highest. */
  readonly renditions: readonly Rendition[];
  readonly languages: readonly Language[];
  /** Degrees clockwise. */
  readonly rotation?: number;
  readonly flip?: boolean;
}

const text = z.optional(z.string());
const number = z.optional(z.number());

const MsfTrack = z.object({
  name: z.string(),
  packaging: text,
  role: text,
  mimeType: text,
  codec: text,
  lang: text,
  label: text,
  initRef: text,
  initData: text,
  channelConfig: text,
  altGroup: number,
  bitrate: number,
  width: number,
  height: number,
  samplerate: number,
  // These two are Sluice's own, so another publisher may mean something else by them.
  rotation: z.catch(number, undefined),
  flip: z.catch(z.optional(z.boolean()), undefined),
});

const Msf = z.object({
  // A catalog of an unknown version must not be read (MSF, section 5.1.1). The first draft called itself 1.
  version: z.optional(z.literal([1, "1", "draft-00", "draft-01"])),
  tracks: z.array(MsfTrack),
  initDataList: z.optional(z.array(z.object({ id: z.string(), data: z.string() }))),
});

/** The reader of each catalog track, by its name. Each throws if the catalog is malformed. */
export const CATALOGS: Readonly<Record<string, (json: unknown) => Programme>> = {
  "catalog": fromMsf,
  "catalog.json": fromHang,
};

/** The bytes of a base64 text. */
export function fromBase64(text: string): Uint8Array {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

function fromMsf(json: unknown): Programme {
  const { tracks, initDataList } = Msf.parse(json);
  const headers = new Map(initDataList?.map(({ id, data }) => [id, data]));
  const usable = tracks.flatMap((track) => {
    const init = track.initData ?? headers.get(track.initRef ?? "");
    const isVideo = track.role === "video" || track.mimeType?.startsWith("video/") ||
      track.width !== undefined;
    const isAudio = track.role === "audio" || track.mimeType?.startsWith("audio/") ||
      track.samplerate !== undefined;
    if (track.packaging !== "cmaf" || !init || !track.codec || !(isVideo || isAudio)) return [];
    const config = { codec: track.codec, container: { kind: "cmaf", init }, bitrate: whole(track.bitrate) };
    return [{ ...track, init, isVideo, config }];
  });
  const videos = usable.filter(({ isVideo }) => isVideo);
  // Video tracks that are not marked as alternatives show different things, and only the first is played.
  const alternatives = videos.filter(({ altGroup }, index) =>
    index === 0 || (altGroup ?? NaN) === videos[0]!.altGroup
  ).slice(0, MAX_TRACKS);
  const [first] = videos;
  return {
    renditions: ranked(alternatives.map(({ name, config, width, height }) => ({
      name,
      config: Hang.Catalog.VideoConfigSchema.parse({
        ...config,
        codedWidth: whole(width),
        codedHeight: whole(height),
      }),
    }))),
    languages: usable.filter(({ isVideo }) => !isVideo).slice(0, MAX_TRACKS).map((track) => ({
      name: track.name,
      lang: track.lang,
      label: track.label,
      config: Hang.Catalog.AudioConfigSchema.parse({
        ...track.config,
        sampleRate: whole(track.samplerate) ?? 48_000,
        numberOfChannels: parseInt(track.channelConfig ?? "") || 2,
      }),
    })),
    // The matrix of a mirrored picture would be taken for a half turn.
    rotation: first && (first.flip ? first.rotation ?? 0 : rotationIn(fromBase64(first.init))),
    flip: first?.flip,
  };
}

function fromHang(json: unknown): Programme {
  const { video, audio } = Hang.Catalog.RootSchema.parse(json);
  // A track may be in another broadcast, which the player does not follow.
  const own = <T extends { broadcast?: string }>(configs: Record<string, T> = {}) =>
    Object.entries(configs).filter(([, config]) => !config.broadcast).map(([name, config]) => ({
      name,
      config,
    }));
  return {
    renditions: ranked(own(video?.renditions)),
    languages: own(audio?.renditions).slice(0, MAX_TRACKS),
    rotation: video?.rotation,
    flip: video?.flip,
  };
}

function ranked(renditions: Rendition[]): Rendition[] {
  const pixels = ({ config }: Rendition) => (config.codedWidth ?? 0) * (config.codedHeight ?? 0);
  return renditions.slice(0, MAX_TRACKS).sort((a, b) =>
    a.config.bitrate! - b.config.bitrate! || pixels(a) - pixels(b)
  );
}

function whole(value: number | undefined): number | undefined {
  return value && value > 0 ? Math.round(value) : undefined;
}

/** MSF has no field for rotation, so it is read from the matrix in the header's `tkhd` box. */
function rotationIn(init: Uint8Array): number {
  const type = new TextDecoder("latin1").decode(init).indexOf("tkhd");
  const matrix = type + (init[type + 4] === 1 ? 56 : 44);
  if (type < 0 || matrix + 8 > init.length) return 0;
  const view = new DataView(init.buffer, init.byteOffset);
  return (Math.round(Math.atan2(view.getInt32(matrix + 4), view.getInt32(matrix)) / (Math.PI / 2)) * 90 +
    360) % 360;
}
