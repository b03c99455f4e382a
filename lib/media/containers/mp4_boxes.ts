/** Finds the boxes of an MP4, and the little in them that mediabunny does not report. */

import type { Buffer } from "node:buffer";
import { type Bytes, cutShort, readAll, view } from "../bytes.ts";
import { MediaError } from "../model.ts";

/** Where a box lies. */
export interface BoxPlace {
  readonly type: string;
  readonly start: number;
  readonly size: number;
}

/** A track of any kind. */
export interface Trak {
  /** The four letters of its sample entry. */
  readonly entry: string;
  /** How many samples the header itself lists. */
  readonly samples: number;
  /** When its edit list ends it, in seconds. */
  readonly end: number;
}

/** The top-level boxes from a position on. */
export async function* boxesOf(bytes: Bytes, start = 0): AsyncGenerator<BoxPlace, void> {
  for (let head; (head = view(await bytes.read(start, 8))).length > 0;) {
    if (head.length < 8) throw cutShort();
    let size = head.readUInt32BE();
    if (size === 1) size = Number(view(await readAll(bytes, { start, size: 16 })).readBigUInt64BE(8));
    else if (size === 0) size = (bytes.size ?? Infinity) - start;
    if (size < 8) throw new MediaError(`it is damaged at byte ${start}`);
    yield { type: head.toString("latin1", 4), start, size };
    start += size;
  }
}

/** The contents of each box that is reached through this path of types. */
export function* find(boxes: Uint8Array, [type, ...rest]: readonly string[]): Generator<Buffer, void> {
  const bytes = view(boxes);
  for (let at = 0, size; at + 8 <= bytes.length && (size = bytes.readUInt32BE(at)) >= 8; at += size) {
    if (bytes.toString("latin1", at + 4, at + 8) !== type) continue;
    const contents = bytes.subarray(at + 8, at + size);
    if (rest.length === 0) yield contents;
    else yield* find(contents, rest);
  }
}

/** The tracks of a `moov` box. Those of video and audio come first, so that they are numbered as mediabunny does it. */
export function traksOf(moov: Uint8Array): Trak[] {
  const [mvhd] = find(moov, ["moov", "mvhd"]);
  const timescale = mvhd!.readUInt32BE(mvhd![0] === 1 ? 20 : 12);
  const isMedia = (trak: Buffer) =>
    find(trak, ["mdia", "hdlr"]).some((hdlr) => ["vide", "soun"].includes(hdlr.toString("latin1", 8, 12)));
  const traks = [...find(moov, ["moov", "trak"])];
  return [...traks.filter(isMedia), ...traks.filter((trak) => !isMedia(trak))].map((trak) => {
    const [stsd] = find(trak, ["mdia", "minf", "stbl", "stsd"]);
    const [stsz] = find(trak, ["mdia", "minf", "stbl", "stsz"]);
    const [elst] = find(trak, ["edts", "elst"]);
    return {
      entry: stsd?.toString("latin1", 12, 16) ?? "unknown",
      samples: stsz?.readUInt32BE(8) ?? 0,
      end: elst ? endOf(elst) / timescale : Infinity,
    };
  });
}

/** A list that joins several stretches has no end, since only the start of its first is applied. */
function endOf(elst: Buffer): number {
  const width = elst[0] === 1 ? 8 : 4;
  const number = (at: number) => width === 8 ? Number(elst.readBigInt64BE(at)) : elst.readInt32BE(at);
  let end = 0;
  for (let at = 8; at < elst.length; at += 2 * width + 4) {
    end += number(at);
    if (number(at + width) < 0) continue;
    return number(at) > 0 && at + 2 * width + 4 === elst.length ? end : Infinity;
  }
  return Infinity;
}
