/** Where each QMux frame of a record ends, and what it is good for. `@moq/qmux` decodes the frames. */

import { peekVarint, varints } from "../varints.ts";

/** What a frame does: bring stream data, do other work for the application, open the session, or none of these. */
export type Purpose = "data" | "useful" | "parameters" | "overhead";

/** One frame of a record. */
export interface Frame {
  /** The offset after its last byte. */
  readonly end: number;
  readonly purpose: Purpose;
}

const PADDING = 0x00;
const STOP_SENDING = 0x05;

/** The bits of a STREAM frame's type, which is from 0x08 to 0x0f. */
const STREAM = { base: 0x08, offset: 0x04, length: 0x02, fin: 0x01 } as const;

/** A frame's integers after its type, and then its bytes: none, as many as one more integer says, or all the rest. */
type Layout = readonly [integers: number, bytes: "none" | "counted" | "rest", purpose: Purpose];

/** By type (RFC 9000, section 19; RFC 9221; QMux). The last is that of a ping and, once rounded, of its answer. */
const LAYOUTS = new Map<number, Layout>([
  [0x04, [3, "none", "useful"]],
  [0x24, [4, "none", "useful"]],
  [STOP_SENDING, [2, "none", "useful"]],
  ...[0x10, 0x12, 0x13, 0x14, 0x16, 0x17].map((type) => [type, [1, "none", "overhead"]] as const),
  ...[0x11, 0x15].map((type) => [type, [2, "none", "overhead"]] as const),
  [0x1c, [2, "counted", "useful"]],
  [0x1d, [1, "counted", "useful"]],
  [0x30, [0, "rest", "useful"]],
  [0x31, [0, "counted", "useful"]],
  [longType(0x3f5153300d0a0d0an), [0, "counted", "parameters"]],
  [longType(0x348c67529ef8c7bdn), [1, "none", "overhead"]],
]);

/** The frame that begins at `start`, if it is whole and of a known type. A run of padding counts as one frame. */
export function frameAt(record: Uint8Array, start: number): Frame | undefined {
  let at = start;
  const integer = () => {
    const next = peekVarint(record, at);
    at += next?.size ?? Infinity;
    return next?.value ?? 0;
  };
  const type = integer();
  if (type === PADDING) {
    // A type that takes several bytes stands alone, or the library would be handed the whole run behind it.
    if (record[start] === PADDING) { while (record[at] === PADDING) at++; }
    return at <= record.length ? { end: at, purpose: "overhead" } : undefined;
  }
  const layout = isStream(type) ? streamLayout(type) : LAYOUTS.get(type);
  if (!layout) return undefined;
  const [integers, bytes, purpose] = layout;
  for (let i = 0; i < integers; i++) integer();
  const length = bytes === "counted" ? integer() : bytes === "rest" ? Math.max(0, record.length - at) : 0;
  if (at + length > record.length) return undefined;
  return { end: at + length, purpose: isStream(type) && length > 0 ? "data" : purpose };
}

/** Encodes a STOP_SENDING frame. */
export function stopSending(stream: number, code: number): Uint8Array {
  return varints(STOP_SENDING, stream, code);
}

/** A type of eight bytes, rounded as `peekVarint` rounds it. */
function longType(type: bigint): number {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, type | (3n << 62n));
  return peekVarint(bytes)!.value;
}

function isStream(type: number): boolean {
  return type >= STREAM.base && type < 2 * STREAM.base;
}

/** The purpose is that of a frame with no data. */
function streamLayout(type: number): Layout {
  return [
    type & STREAM.offset ? 2 : 1,
    type & STREAM.length ? "counted" : "rest",
    type & STREAM.fin ? "useful" : "overhead",
  ];
}
