/** Opens an MP4, fragmented or not. */

import { Buffer } from "node:buffer";
import { boxesOf, type Bytes, cutShort, readAll } from "./bytes.ts";
import { readFragments } from "./fragments.ts";
import { readHeader } from "./header.ts";
import { ENCODE, MediaError, type Movie } from "./model.ts";

export { type Bytes, fileBytes, memoryBytes, pipeBytes } from "./bytes.ts";

const FIRST_BOXES = ["ftyp", "styp", "moov", "moof", "mdat", "free", "skip", "wide"];

/** How other containers begin, as Latin-1. */
const CONTAINERS: readonly (readonly [name: string, magic: string])[] = [
  ["Matroska or WebM", "\x1aE\xdf\xa3"],
  ["MPEG-TS", "G@"],
  ["FLV", "FLV\x01"],
  ["Ogg", "OggS"],
  ["AVI or WAV", "RIFF"],
  ["MP3", "ID3"],
];

/** Reads as far as the header. Throws a MediaError if the input cannot be published. */
export async function openMovie(bytes: Bytes): Promise<Movie> {
  checkStart(await bytes.read(0, 8));
  const { size } = bytes;
  const notFragmented = new MediaError(
    "it is not fragmented, so it works only when named as FILE",
    "-c copy",
  );
  for await (const place of boxesOf(bytes)) {
    if (place.type === "moof") throw new MediaError("it begins with a fragment, and has no header");
    if (place.type === "mdat" && size === undefined) throw notFragmented;
    if (place.type !== "moov") continue;
    const { tracks, skipped, index, fragmented } = readHeader(await readAll(bytes, place), size);
    if (size === undefined && !fragmented) throw notFragmented;
    // A pipe cannot go back, and ffmpeg's first fragment is of this kind unless it is given `empty_moov`.
    const entries = size === undefined ? index.toSorted((a, b) => a.offset - b.offset) : index;
    if (size === undefined && entries[0] && entries[0].offset < place.start) throw notFragmented;
    if (size !== undefined && index.some((entry) => entry.offset + entry.size > size)) throw cutShort();
    return {
      tracks,
      skipped,
      async *fragments() {
        let from = place.start + place.size;
        if (fragmented && entries.length > 0) {
          for await (const { type, start, size } of boxesOf(bytes, from)) {
            from = start + size;
            if (type === "mdat") break;
          }
        }
        for (const { track, offset, size, ...sample } of entries) {
          yield { track, samples: [{ ...sample, data: await readAll(bytes, { start: offset, size }) }] };
        }
        if (fragmented) yield* readFragments(bytes, tracks, from);
      },
    };
  }
  throw new MediaError("it is cut short, or its recording was never finished: it has no moov box");
}

function checkStart(head: Uint8Array): void {
  if (head.length === 0) throw new MediaError("it is empty");
  const start = Buffer.from(head).toString("latin1");
  if (FIRST_BOXES.includes(start.slice(4))) return;
  const container = CONTAINERS.find(([, magic]) => start.startsWith(magic))?.[0];
  if (container) throw new MediaError(`it is ${container}, not MP4`, ENCODE);
  if (/^[\t\n\r\P{Cc}]+$/u.test(new TextDecoder().decode(head)) && head[0] !== 0xff) {
    throw new MediaError("it is text, not MP4: add --track NAME to publish its lines");
  }
  throw new MediaError("it is not MP4", ENCODE);
}
