/** Cuts Matroska or WebM into clusters, or into blocks where a cluster does not state its size. */

import { Buffer } from "node:buffer";
import { type Bytes, cutShort, readAll, view } from "../bytes.ts";
import { MediaError, type Packet } from "../model.ts";
import { blaming, type Container, listTracks, openInput, readPiece } from "./demuxer.ts";

const ID = {
  ebml: 0x1a45dfa3,
  segment: 0x18538067,
  info: 0x1549a966,
  tracks: 0x1654ae6b,
  cluster: 0x1f43b675,
  timestamp: 0xe7,
  simpleBlock: 0xa3,
  blockGroup: 0xa0,
} as const;

/** The beginnings of a Segment and a Cluster that last to the end of the piece. */
const OPEN = {
  segment: Buffer.from("18538067ff", "hex"),
  cluster: Buffer.from("1f43b675ff", "hex"),
} as const;

/** Where an element lies, its ID and size fields included. */
interface Element {
  readonly id: number;
  readonly start: number;
  readonly size: number;
}

/** Reads as far as the first cluster. */
export async function openMatroska(bytes: Bytes): Promise<Container> {
  const parts: Uint8Array[] = [];
  let from = Infinity;
  for await (const element of elementsOf(bytes, 0)) {
    const { id, start, size } = element;
    if (id === ID.cluster || id === ID.timestamp) {
      from = start;
      break;
    }
    if (id === ID.ebml) parts.push(await readAll(bytes, { start, size }), OPEN.segment);
    if (id === ID.info || id === ID.tracks) parts.push(await readAll(bytes, element));
  }
  if (from === Infinity) throw new MediaError("it is cut short: it has no frames");
  const head = Buffer.concat(parts);
  const listings = await blaming("header", () => listTracks(openInput(head)));
  const read = (start: number, ...cluster: Uint8Array[]): Promise<Packet[]> =>
    blaming(
      `cluster at byte ${start}`,
      () => readPiece(openInput(Buffer.concat([head, ...cluster])), listings),
    );
  return {
    name: "matroska",
    listings,
    live: bytes.size === undefined,
    async *batches() {
      let timestamp: Uint8Array = new Uint8Array();
      for await (const element of elementsOf(bytes, from)) {
        const { id, start } = element;
        if (id === ID.ebml) throw new MediaError("a second Matroska file begins inside it");
        if (id === ID.cluster) yield await read(start, await readAll(bytes, element));
        if (id === ID.timestamp) timestamp = await readAll(bytes, element);
        if (id === ID.simpleBlock || id === ID.blockGroup) {
          yield await read(start, OPEN.cluster, timestamp, await readAll(bytes, element));
        }
      }
    },
  };
}

/** The elements from a position on. In place of a Segment, or a Cluster of unknown size, it gives what is inside. */
async function* elementsOf(bytes: Bytes, start: number): AsyncGenerator<Element, void> {
  let end = 0;
  for (let lead; (lead = (await bytes.read(start, 1))[0]) !== undefined;) {
    const idLength = lengthOf(lead);
    const sizeLength = lengthOf((await readAll(bytes, { start, size: idLength + 1 }))[idLength]!);
    if (idLength > 4 || sizeLength > 8) throw new MediaError(`it is damaged at byte ${start}`);
    const head = view(await readAll(bytes, { start, size: idLength + sizeLength }));
    const id = head.readUIntBE(0, idLength);
    const digits = [head[idLength]! & 0xff >> sizeLength, ...head.subarray(idLength + 1)];
    const unknown = digits.every((digit, at) => digit === (at === 0 ? 0xff >> sizeLength : 0xff));
    const size = head.length + (unknown ? 0 : digits.reduce((sum, digit) => sum * 256 + digit));
    if (id === ID.segment) end = start + size;
    if (id === ID.segment || unknown) start += head.length;
    else {
      yield { id, start, size };
      start += size;
    }
  }
  if (start < end) throw cutShort();
}

/** The bytes of an EBML number that begins with this one. */
function lengthOf(lead: number): number {
  return Math.clz32(lead) - 23;
}
