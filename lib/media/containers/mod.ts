/**
 * Tells the container formats apart.
 * @module
 */

import { encoding } from "../advice.ts";
import { type Bytes, view } from "../bytes.ts";
import { MediaError } from "../model.ts";
import type { Container } from "./demuxer.ts";
import { openMatroska } from "./matroska.ts";
import { openMp4 } from "./mp4.ts";
import { openMpegTs } from "./mpeg_ts.ts";
import { layoutOf } from "./ts_packets.ts";

export type { Container, Listing } from "./demuxer.ts";

const FIRST_BOXES = ["ftyp", "styp", "moov", "moof", "mdat", "free", "skip", "wide"];

/** How the containers that are not read begin, as Latin-1. */
const OTHERS: readonly (readonly [name: string, magic: string])[] = [
  ["FLV", "FLV\x01"],
  ["Ogg", "OggS"],
  ["AVI or WAV", "RIFF"],
  ["MP3", "ID3"],
];

const TAKEN = "MP4, MOV, Matroska, WebM or MPEG-TS";

/** Throws a MediaError if the bytes are none of the containers that are read. */
export async function openContainer(bytes: Bytes): Promise<Container> {
  const head = view(await bytes.read(0, 8));
  if (head.length === 0) throw new MediaError("it is empty");
  const start = head.toString("latin1");
  if (FIRST_BOXES.includes(start.slice(4))) return await openMp4(bytes);
  if (start.startsWith("\x1aE\xdf\xa3")) return await openMatroska(bytes);
  const cure = encoding({ video: true, audio: true });
  const other = OTHERS.find(([, magic]) => start.startsWith(magic))?.[0];
  if (other) throw new MediaError(`it is ${other}, not ${TAKEN}`, cure);
  const text = /^[\t\n\r\P{Cc}]+$/u.test(head.toString()) && head[0] !== 0xff;
  // A pipe of text may have no more to give yet, so only what can be video is waited for.
  const plain = text && !head.toString().includes("\ufffd") && bytes.size === undefined;
  const layout = plain ? undefined : layoutOf(await bytes.read(0, 1024));
  if (layout) return openMpegTs(bytes, layout);
  if (text) throw new MediaError("it is text, not media: add --track NAME to publish its lines");
  throw new MediaError(`it is not ${TAKEN}`, cure);
}
