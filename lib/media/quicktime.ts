/** What a phone's MOV file does otherwise than an MP4. */

import { Buffer } from "node:buffer";
import { box } from "./boxes.ts";

/**
 * Rewrites QuickTime's AAC sample entry in place as an MP4 has it. It has more fields, and wraps its `esds` in a
 * `wave` box, where neither browsers nor mp4box look. Tells whether it was such an entry.
 */
export function rewriteSoundEntry(bytes: Uint8Array): boolean {
  const entry = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  const wave = entry.indexOf("wave", 36);
  const start = wave < 0 ? -1 : entry.indexOf("esds", wave) - 4;
  if (start < 0) return false;
  const esds = entry.subarray(start, start + entry.readUInt32BE(start));
  const [channels, rate] = entry.readUInt16BE(16) === 2
    ? [entry.readUInt32BE(48), entry.readDoubleBE(40)]
    : [entry.readUInt16BE(24), entry.readUInt16BE(32)];
  const fields = [0, 1, 0, 0, channels << 16 | 16, 0, rate < 2 ** 16 ? rate << 16 : 0];
  const padding = box("free", new Uint8Array(entry.length - 36 - esds.length - 8));
  entry.set(box("mp4a", fields, esds, padding));
  return true;
}
