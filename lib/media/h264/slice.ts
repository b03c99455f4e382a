/** Reads an H.264 slice header, and writes the slice again with other numbers and references (section 7.3.3). */

import { BitReader, BitWriter } from "./bits.ts";
import { NAL, type Parameters, type Pps, type Sps } from "./parameters.ts";

/** The reference lists of a P, a B and an I slice. */
const LISTS = [1, 2, 0];

const MAX_LIST = 32;

/** The fields of a slice header that place its picture among the others. Pictures are named by their `frame_num`. */
export interface Placing {
  /** The `idr_pic_id`, if it is an IDR picture. */
  readonly idr?: number;
  readonly frameNum: number;
  /** The low bits of the picture order count. */
  readonly order: number;
  /** For each reference list, the pictures that are put at its front. */
  readonly fronts: readonly (readonly number[])[];
  /** The pictures that stop being references. If absent, the oldest does when there are too many. */
  readonly released?: readonly number[];
}

/** A slice of a frame. */
export interface Slice extends Placing {
  readonly parameters: Sps & Pps;
  readonly isReference: boolean;
  /** The length of each reference list. */
  readonly lengths: readonly number[];
  /** How much earlier than `order` its bottom field is shown, or 0. */
  readonly bottomLead: number;
}

/** Throws a RangeError if the slice is damaged, is a field, or uses long-term references. */
export function readSlice(unit: Uint8Array, sets: Parameters): Slice {
  return walk(unit, sets);
}

/** The slice with the same picture data, placed otherwise. */
export function rewriteSlice(unit: Uint8Array, sets: Parameters, placing: Placing): Uint8Array {
  const writer = new BitWriter();
  walk(unit, sets, { writer, placing });
  return writer.finish();
}

/** Reads the header. With `output`, each field is copied there, except those that its placing replaces. */
function walk(unit: Uint8Array, sets: Parameters, output?: { writer: BitWriter; placing: Placing }): Slice {
  const reader = new BitReader(unit);
  reader.echo = output?.writer;
  const replace = <T>(read: () => T, write: (writer: BitWriter, placing: Placing) => void): T => {
    reader.echo = undefined;
    const value = read();
    if (output) write(reader.echo = output.writer, output.placing);
    return value;
  };

  const isReference = reader.bits(3) !== 0;
  const isIdr = NAL.idr ===
    replace(
      () => reader.bits(5),
      (writer, { idr }) => writer.bits(5, idr === undefined ? NAL.slice : NAL.idr),
    );
  reader.ue();
  const lists = LISTS[reader.ue() % 5];
  if (lists === undefined) throw new RangeError("it is a switching slice");
  const parameters = sets.get(reader.ue());
  const { frameNumBits, orderBits } = parameters;
  const modulus = 2 ** frameNumBits;
  const frameNum = replace(
    () => reader.bits(frameNumBits),
    (writer, next) => writer.bits(frameNumBits, next.frameNum),
  );
  if (!parameters.framesOnly && reader.flag()) throw new RangeError("it is a field");
  const idr = replace(
    () => isIdr ? reader.ue() : undefined,
    (writer, { idr }) => idr === undefined || writer.ue(idr),
  );
  const order = replace(() => reader.bits(orderBits), (writer, next) => writer.bits(orderBits, next.order));
  const bottomLead = orderBits > 0 && parameters.bottomOrder ? Math.max(0, -reader.se()) : 0;
  if (parameters.redundant) reader.ue();
  if (lists === 2) reader.flag();
  const overridden = lists > 0 && reader.flag();
  const lengths = parameters.lengths.slice(0, lists).map((usual) => overridden ? reader.ue() + 1 : usual);
  if (lengths.some((length) => length > MAX_LIST)) throw new RangeError("a reference list is too long");
  const fronts = lengths.map((_, list) =>
    replace(
      () => readFront(reader, frameNum, modulus),
      (writer, next) => writeFront(writer, [next.frameNum, ...next.fronts[list]!], modulus),
    )
  );
  if (parameters.weighted[lists - 1]) skipWeights(reader, lengths, parameters.chroma);
  const released = !isReference ? undefined : replace(
    () => isIdr ? readIdrMarking(reader) : readMarking(reader, frameNum, modulus),
    (writer, next) => writeMarking(writer, next, modulus),
  );
  if (output) {
    // The CABAC table, the quantiser and the deblocking filter.
    if (parameters.cabac && lists > 0) reader.ue();
    reader.se();
    if (parameters.deblocking && reader.ue() !== 1) {
      for (let offset = 0; offset < 2; offset++) reader.se();
    }
    reader.copyRest(output.writer, parameters.cabac);
  }
  return { parameters, isReference, idr, frameNum, order, bottomLead, lengths, fronts, released };
}

function readFront(reader: BitReader, frameNum: number, modulus: number): number[] {
  const front: number[] = [];
  if (!reader.flag()) return front;
  for (let operation; (operation = reader.ue()) !== 3;) {
    if (operation > 1 || front.length === MAX_LIST) throw new RangeError("it has a long-term reference");
    front.push((front.at(-1) ?? frameNum) + (operation === 0 ? -1 : 1) * (reader.ue() + 1) & modulus - 1);
  }
  return front;
}

/** `numbers` begins with the picture's own, and each of the others is written as a step back from the one before. */
function writeFront(writer: BitWriter, numbers: readonly number[], modulus: number): void {
  writer.bits(1, 1);
  for (let at = 1; at < numbers.length; at++) {
    writer.ue(0);
    writer.ue(numbers[at - 1]! - numbers[at]! - 1 & modulus - 1);
  }
  writer.ue(3);
}

function skipWeights(reader: BitReader, lengths: readonly number[], chroma: boolean): void {
  const fields = chroma ? [2, 4] : [2];
  for (const _ of fields) reader.ue();
  for (let left = lengths.reduce((sum, length) => sum + length); left > 0; left--) {
    for (const count of fields) if (reader.flag()) { for (let done = 0; done < count; done++) reader.se(); }
  }
}

function readIdrMarking(reader: BitReader): undefined {
  if (reader.bits(2) & 1) throw new RangeError("it has a long-term reference");
}

function readMarking(reader: BitReader, frameNum: number, modulus: number): number[] | undefined {
  if (!reader.flag()) return undefined;
  const released: number[] = [];
  for (let operation; (operation = reader.ue()) !== 0;) {
    if (operation !== 1) throw new RangeError("it has a long-term reference");
    released.push(frameNum - reader.ue() - 1 & modulus - 1);
  }
  return released;
}

function writeMarking(writer: BitWriter, { idr, frameNum, released }: Placing, modulus: number): void {
  if (idr !== undefined) return writer.bits(2, 0);
  writer.bits(1, released ? 1 : 0);
  if (!released) return;
  for (const number of released) {
    writer.ue(1);
    writer.ue(frameNum - number - 1 & modulus - 1);
  }
  writer.ue(0);
}
