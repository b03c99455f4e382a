/** Cuts a fragmented MP4 into its fragments. */

import { CustomSource, type Input, type Source } from "mediabunny";
import { Buffer } from "node:buffer";
import { type Bytes, cutShort, readAll } from "../bytes.ts";
import { MediaError, type Packet } from "../model.ts";
import { blaming, type Listing, openInput, readPiece } from "./demuxer.ts";
import { boxesOf, find } from "./mp4_boxes.ts";

/** The flag of a `tfhd` whose offsets count from the start of the whole MP4. */
const ABSOLUTE_OFFSET = 0x1;

/** ffmpeg can write a negative time, which reads as more seconds than this. */
const WRAPPED = 2 ** 40;

/** Reads successive fragments that share a header. */
export class FragmentReader {
  readonly #header: Input;
  readonly #listings: ReadonlyMap<number, Listing>;
  /** Where each track's last fragment ended, in seconds. */
  readonly #ends = new Map<number, number>();

  constructor(header: Input, listings: ReadonlyMap<number, Listing>) {
    this.#header = header;
    this.#listings = listings;
  }

  /** The packets of each fragment from a position on, as soon as its `mdat` is whole. */
  async *read(bytes: Bytes, from = 0): AsyncGenerator<Packet[], void> {
    let parts: Uint8Array[] = [];
    let start = from;
    for await (const place of boxesOf(bytes, from)) {
      if (place.type === "moov") throw new MediaError("a second MP4 begins inside it");
      if (place.type === "moof") [parts, start] = [[], place.start];
      else if (parts.length === 0) continue;
      parts.push(await readAll(bytes, place));
      if (place.type !== "mdat") continue;
      const fragment = Buffer.concat(parts.splice(0));
      yield await blaming(`fragment at byte ${start}`, () => this.#packetsOf(fragment, start));
    }
    if (parts.length > 0) throw cutShort();
  }

  async #packetsOf(fragment: Uint8Array, start: number): Promise<Packet[]> {
    const absolute = find(fragment, ["moof", "traf", "tfhd"]).some((tfhd) => tfhd[3]! & ABSOLUTE_OFFSET);
    const dated = !find(fragment, ["moof", "traf", "tfdt"]).next().done;
    const piece = openInput(absolute ? placed(fragment, start) : fragment, this.#header);
    const tracks = Map.groupBy(await readPiece(piece, this.#listings), ({ track }) => track);
    return [...tracks].flatMap(([track, packets]) => {
      const before = this.#ends.get(track);
      const first = packets[0]!;
      const shift = first.time > WRAPPED ? -first.time : dated ? 0 : before ?? 0;
      if (shift !== 0) packets = packets.map((packet) => ({ ...packet, time: packet.time + shift }));
      this.#ends.set(
        track,
        packets.reduce((end, { duration }) => end + duration, dated ? packets[0]!.time : shift),
      );
      // With `frag_every_frame`, ffmpeg can give a frame of sound the time of the next one, and no duration.
      const misdated = this.#listings.get(track)!.kind === "audio" && packets.length === 1 &&
        first.duration === 0 && before !== undefined && before < first.time;
      return misdated ? [{ ...first, time: before, duration: first.time - before }] : packets;
    });
  }
}

/** A file that has the fragment at its true position, after one `free` box. */
function placed(fragment: Uint8Array, start: number): Source {
  const free = Buffer.from("\0\0\0\x01free\0\0\0\0\0\0\0\0", "latin1");
  free.writeBigUInt64BE(BigInt(start), 8);
  return new CustomSource({
    getSize: () => start + fragment.length,
    read(from, to) {
      if (from >= start) return fragment.subarray(from - start, to - start);
      const bytes = new Uint8Array(to - from);
      bytes.set(free.subarray(from, to));
      if (to > start) bytes.set(fragment.subarray(0, to - start), start - from);
      return bytes;
    },
  });
}
