/** Turns the framing of MPEG-TS and of browsers' encoders into that of MP4. */

import { Buffer } from "node:buffer";
import { view } from "./bytes.ts";
import type { Format } from "./model.ts";

const START_CODE = Uint8Array.of(0, 0, 1);

/** Whether a track is Annex B or ADTS, which have the codec's parameters in their frames and no description. */
export function needsKeyFrame({ config: { codec, description } }: Format): boolean {
  return !description && /^(avc|hev|hvc|mp4a)/.test(codec);
}

/** What makes MP4 samples of a track's packets. */
export function samplerOf(format: Format): (data: Uint8Array) => Uint8Array {
  if (!needsKeyFrame(format)) return (data) => data;
  return format.kind === "video" ? fromAnnexB : fromAdts;
}

/** Puts its length before each NAL unit, in place of the start code. */
function fromAnnexB(data: Uint8Array): Uint8Array {
  const bytes = view(data);
  const parts: Uint8Array[] = [];
  for (let at = bytes.indexOf(START_CODE); at >= 0;) {
    const start = at + START_CODE.length;
    at = bytes.indexOf(START_CODE, start);
    let end = at < 0 ? bytes.length : at;
    while (end > start && bytes[end - 1] === 0) end--;
    const length = Buffer.alloc(4);
    length.writeUInt32BE(end - start);
    if (end > start) parts.push(length, bytes.subarray(start, end));
  }
  return Buffer.concat(parts);
}

/** Drops the header, which is two bytes longer if it has a checksum. A frame that was cut short gives nothing. */
function fromAdts(data: Uint8Array): Uint8Array {
  const whole = data.length > 7 && (view(data).readUIntBE(3, 3) >> 5 & 0x1fff) === data.length;
  return data.subarray(whole ? data[1]! & 1 ? 7 : 9 : data.length);
}
