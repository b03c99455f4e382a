/** The MSF catalog, with CMSF's packaging. */

import { Buffer } from "node:buffer";
import { z } from "zod";
import { memoryBytes } from "./bytes.ts";
import { blaming, formatOf, listTracks, openInput } from "./containers/demuxer.ts";
import { FragmentReader } from "./containers/mp4_fragments.ts";
import { type Format, MediaError, type MediaTrack, type Offer } from "./model.ts";

/** The name of the catalog's track. */
export const CATALOG = "catalog";

/** The most tracks that are taken from a catalog. */
const MAX_TRACKS = 16;

/** Several tracks of video are renditions, and several of audio are languages, so a viewer takes one of each kind. */
const ALT_GROUP = { video: 1, audio: 2 } as const;

/** A media track, and its name in the broadcast's namespace. */
export interface NamedTrack {
  readonly name: string;
  readonly track: MediaTrack;
  /** The most bits a second. */
  bitrate: number;
}

/** Names them `video`, `audio`, `audio2` and so on, which is what the shipped profiles match. */
export function nameTracks(tracks: readonly MediaTrack[]): NamedTrack[] {
  const counts = { video: 0, audio: 0 };
  return tracks.map((track) => {
    const { kind, bitrate = 0 } = track.format;
    return { name: kind + (++counts[kind] > 1 ? counts[kind] : ""), track, bitrate };
  });
}

/** An independent catalog of live tracks. */
export function writeCatalog(tracks: readonly NamedTrack[]): Uint8Array {
  const kinds = Object.groupBy(tracks, ({ track }) => track.format.kind);
  return Buffer.from(JSON.stringify({
    version: "draft-01",
    tracks: tracks.map(({ name, bitrate, track: { format, timescale, framerate } }) => {
      const alternative = kinds[format.kind]!.length > 1;
      const lang = languageOf(format);
      return {
        name,
        packaging: "cmaf",
        isLive: true,
        role: format.kind,
        renderGroup: 1,
        altGroup: alternative ? ALT_GROUP[format.kind] : undefined,
        initRef: name,
        mimeType: `${format.kind}/mp4`,
        codec: format.config.codec,
        timescale,
        bitrate,
        framerate,
        lang,
        label: format.label ?? (alternative && format.kind === "audio" ? nameOf(lang) ?? name : undefined),
        ...detailsOf(format),
      };
    }),
    initDataList: tracks.map(({ name, track }) => (
      { id: name, type: "inline", data: Buffer.from(track.header).toString("base64") }
    )),
  }));
}

/** MSF has no field for a rotation or a mirroring, so those are named as in `hang`. The header has them too. */
function detailsOf(format: Format): Record<string, string | number | boolean | undefined> {
  if (format.kind === "audio") {
    return { samplerate: format.config.sampleRate, channelConfig: String(format.config.numberOfChannels) };
  }
  const { config: { codedWidth: width, codedHeight: height, ...config }, rotation, flip } = format;
  const shown = [config.displayAspectWidth ?? width, config.displayAspectHeight ?? height];
  const [displayWidth, displayHeight] = rotation === 90 || rotation === 270 ? shown.reverse() : shown;
  return {
    width,
    height,
    ...displayWidth === width && displayHeight === height ? {} : { displayWidth, displayHeight },
    rotation: rotation || undefined,
    flip: flip || undefined,
  };
}

/** MSF asks for a tag of BCP 47, which has `de` where containers have `ger` or `deu`. */
function languageOf({ language }: Format): string | undefined {
  return language && /^[a-z]{3}$/.test(language) ? Intl.getCanonicalLocales(language)[0] : undefined;
}

/** A language's name in English. */
function nameOf(lang?: string): string | undefined {
  return lang && new Intl.DisplayNames("en", { type: "language" }).of(lang);
}

/** The versions of MSF that are understood. Its first draft called itself 1. */
const VERSIONS = ["1", "draft-00", "draft-01"];

const Catalog = z.object({
  version: z.coerce.string().default("1"),
  tracks: z.array(z.object({
    name: z.string(),
    packaging: z.string().optional(),
    altGroup: z.number().optional(),
    initRef: z.string().optional(),
    initData: z.string().optional(),
  })),
  initDataList: z.array(z.object({ id: z.string(), data: z.string() })).default([]),
});

/** The CMAF audio and video of an independent catalog: of alternatives, the first. Throws a MediaError if none. */
export async function readCatalog(payload: Uint8Array): Promise<Offer[]> {
  const catalog = parse(payload);
  if (!VERSIONS.includes(catalog.version)) {
    throw new MediaError(`cannot use the catalog: its version is not one of ${VERSIONS.join(", ")}`);
  }
  const offers: Offer[] = [];
  const alternatives = new Set<number | undefined>();
  let fault = "it lists no track of CMAF audio or video";
  for (const { name, packaging, altGroup, initRef, initData } of catalog.tracks) {
    if (packaging !== "cmaf" || (altGroup !== undefined && alternatives.has(altGroup))) continue;
    const header = initData ?? catalog.initDataList.find(({ id }) => id === initRef)?.data ?? "";
    try {
      offers.push(await cmafOffer(name, Buffer.from(header, "base64")));
      alternatives.add(altGroup);
      if (offers.length === MAX_TRACKS) break;
    } catch (error) {
      if (!(error instanceof MediaError)) throw error;
      fault = `the header of ${name}: ${error.message}`;
    }
  }
  if (offers.length === 0) throw new MediaError(`cannot use the catalog: ${fault}`);
  return offers;
}

/** The track that has this CMAF header. */
export function cmafOffer(name: string, header: Uint8Array): Promise<Offer> {
  return blaming("moov box", async () => {
    if (header.length === 0) throw new MediaError("it is empty");
    const input = openInput(header);
    const listings = await listTracks(input);
    const track = (await input.getTracks()).find(({ id }) => listings.get(id)!.usable);
    if (!track) throw new MediaError("it has no track in a codec that is known");
    const reader = new FragmentReader(input, new Map([[track.id, listings.get(track.id)!]]));
    return {
      name,
      format: await formatOf(track),
      unpack: async ({ payload }) => (await Array.fromAsync(reader.read(memoryBytes(payload)))).flat(),
    };
  });
}

function parse(payload: Uint8Array): z.infer<typeof Catalog> {
  try {
    return Catalog.parse(JSON.parse(new TextDecoder().decode(payload)));
  } catch {
    throw new MediaError("cannot use the catalog: it is not MSF's JSON with a list of tracks");
  }
}
