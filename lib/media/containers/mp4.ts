/** Opens an MP4 or MOV, fragmented or not. */

import { Buffer } from "node:buffer";
import { type Bytes, MAX_READ, memoryBytes, readAll } from "../bytes.ts";
import { MediaError } from "../model.ts";
import { blaming, type Container, listTracks, openInput, readPiece } from "./demuxer.ts";
import { boxesOf, find, traksOf } from "./mp4_boxes.ts";
import { FragmentReader } from "./mp4_fragments.ts";
import { openIndexed } from "./mp4_index.ts";

/** Reads as far as the header, or all of a pipe that is not fragmented. */
export async function openMp4(bytes: Bytes): Promise<Container> {
  const live = bytes.size === undefined;
  // A pipe cannot go back, so its boxes are kept until the kind of MP4 is known.
  const kept: Uint8Array[] = [];
  const tooLong = new MediaError(
    `it is not fragmented and is over ${MAX_READ / 2 ** 20} MiB, so it works only when named as FILE`,
    "-c copy",
  );
  let moov: Uint8Array | undefined;
  for await (const place of boxesOf(bytes)) {
    const end = place.start + place.size;
    if (place.type === "moof") throw new MediaError("it begins with a fragment, and has no header");
    if (live && end > MAX_READ) throw tooLong;
    if (live) kept.push(await readAll(bytes, place));
    if (place.type !== "moov") continue;
    moov = await readAll(bytes, place);
    if (!find(moov, ["moov", "mvex"]).next().done) {
      return await openFragmented(
        bytes,
        live ? Buffer.concat(kept) : await readAll(bytes, { start: 0, size: end }),
      );
    }
    // What follows the header of a file may be any trailer, and the index tells if frames are missing.
    if (!live) break;
  }
  if (!moov) throw new MediaError("it is cut short, or its recording was never finished: it has no moov box");
  return await openIndexed(live ? memoryBytes(Buffer.concat(kept)) : bytes, moov);
}

async function openFragmented(bytes: Bytes, head: Uint8Array): Promise<Container> {
  const header = openInput(head);
  const listings = await blaming("header", () => listTracks(header, traksOf(head)));
  // Unless ffmpeg is given `empty_moov`, the header itself lists the frames of the first fragment.
  const listsFrames = traksOf(head).some(({ samples }) => samples > 0);
  return {
    name: "mp4",
    listings,
    live: bytes.size === undefined,
    async *batches() {
      let from = head.length;
      if (listsFrames) {
        const parts = [head];
        for await (const place of boxesOf(bytes, from)) {
          parts.push(await readAll(bytes, place));
          from += place.size;
          if (place.type === "mdat") break;
        }
        yield await blaming("first fragment", () => readPiece(openInput(Buffer.concat(parts)), listings));
      }
      yield* new FragmentReader(header, listings).read(bytes, from);
    },
  };
}
