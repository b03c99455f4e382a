/** The MSF catalog, with CMSF's packaging. */

import { Buffer } from "node:buffer";
import { z } from "zod";
import { writeHeader } from "./boxes.ts";
import { memoryBytes, openMovie } from "./input.ts";
import { MediaError, type MediaTrack } from "./model.ts";

/** The name of the catalog's track. */
export const CATALOG = "catalog";

/** The most tracks that are taken from a catalog. */
const MAX_TRACKS = 16;

/** A media track, and its name in the broadcast's namespace. */
export interface NamedTrack {
  readonly name: string;
  readonly track: MediaTrack;
}

/** Names them `video`, `audio`, `audio2` and so on, which is what the shipped profiles match. */
export function nameTracks(tracks: readonly MediaTrack[]): NamedTrack[] {
  const counts = { video: 0, audio: 0 };
  return tracks.map((track) => ({
    name: track.kind + (++counts[track.kind] > 1 ? counts[track.kind] : ""),
    track,
  }));
}

/** An independent catalog of live tracks. */
export function writeCatalog(tracks: readonly NamedTrack[]): Uint8Array {
  return Buffer.from(JSON.stringify({
    version: "draft-01",
    tracks: tracks.map(({ name, track: { kind, codec, timescale, details } }) => ({
      name,
      packaging: "cmaf",
      isLive: true,
      role: kind,
      renderGroup: 1,
      initRef: name,
      mimeType: `${kind}/mp4`,
      codec,
      timescale,
      ...details,
    })),
    initDataList: tracks.map(({ name, track }) => (
      { id: name, type: "inline", data: Buffer.from(writeHeader([track])).toString("base64") }
    )),
  }));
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
export async function readCatalog(payload: Uint8Array): Promise<NamedTrack[]> {
  const catalog = parse(payload);
  if (!VERSIONS.includes(catalog.version)) {
    throw new MediaError(`cannot use the catalog: its version is not one of ${VERSIONS.join(", ")}`);
  }
  const tracks: NamedTrack[] = [];
  const alternatives = new Set<number | undefined>();
  let fault = "it lists no track of CMAF audio or video";
  for (const { name, packaging, altGroup, initRef, initData } of catalog.tracks) {
    if (packaging !== "cmaf" || (altGroup !== undefined && alternatives.has(altGroup))) continue;
    const header = initData ?? catalog.initDataList.find(({ id }) => id === initRef)?.data ?? "";
    try {
      const movie = await openMovie(memoryBytes(Buffer.from(header, "base64")));
      alternatives.add(altGroup);
      if (tracks.push({ name, track: movie.tracks[0]! }) === MAX_TRACKS) break;
    } catch (error) {
      if (!(error instanceof MediaError)) throw error;
      fault = `the header of ${name}: ${error.message}`;
    }
  }
  if (tracks.length === 0) throw new MediaError(`cannot use the catalog: ${fault}`);
  return tracks;
}

function parse(payload: Uint8Array): z.infer<typeof Catalog> {
  try {
    return Catalog.parse(JSON.parse(new TextDecoder().decode(payload)));
  } catch {
    throw new MediaError("cannot use the catalog: it is not MSF's JSON with a list of tracks");
  }
}
