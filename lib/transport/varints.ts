/** QUIC's variable-length integers, which HTTP/3 and QMux use too. */

import { join } from "../bytes.ts";

/** Joins `parts`. */
export function concat(...parts: Uint8Array[]): Uint8Array {
  return join(parts);
}

/** Encodes each value in its shortest form (RFC 9000, section 16). */
export function varints(...values: number[]): Uint8Array {
  return concat(...values.map((value) => {
    const prefix = value < 2 ** 6 ? 0 : value < 2 ** 14 ? 1 : value < 2 ** 30 ? 2 : 3;
    const bytes = new Uint8Array(1 << prefix);
    for (let i = bytes.length - 1; i >= 0; i--, value = Math.floor(value / 256)) bytes[i] = value % 256;
    bytes[0]! |= prefix << 6;
    return bytes;
  }));
}

/** The integer that begins at `at`, if it is all there. Above 2^53 it is rounded: only types get there. */
export function peekVarint(bytes: Uint8Array, at = 0): { value: number; size: number } | undefined {
  const first = bytes[at];
  if (first === undefined) return undefined;
  const size = 1 << (first >> 6);
  if (bytes.length < at + size) return undefined;
  let value = first & 0x3f;
  for (let i = 1; i < size; i++) value = value * 256 + bytes[at + i]!;
  return { value, size };
}
