/** Cuts an MPEG transport stream into its PES packets, each of which holds a frame or a few. */

import type { Input } from "mediabunny";
import { Buffer } from "node:buffer";
import { type Bytes, MAX_READ } from "../bytes.ts";
import { MediaError, type Packet } from "../model.ts";
import { blaming, type Container, type Listing, openInput, readPiece } from "./demuxer.ts";
import {
  type Layout,
  programOf,
  streamsOf,
  tableOf,
  type TsPacket,
  tsPackets,
  type TsStream,
} from "./ts_packets.ts";

/** The stream types of ISO 13818-1, ATSC and Blu-ray, and then the codecs that descriptors name. */
const TYPES: Readonly<Record<number | string, readonly [Listing["kind"], string]>> = {
  0x01: ["video", "MPEG-1"],
  0x02: ["video", "MPEG-2"],
  0x03: ["audio", "MP2 or MP3"],
  0x04: ["audio", "MP2 or MP3"],
  0x0f: ["audio", "aac"],
  0x10: ["video", "MPEG-4"],
  0x11: ["audio", "AAC in LATM"],
  0x1b: ["video", "avc"],
  0x24: ["video", "hevc"],
  0x80: ["audio", "pcm"],
  0x81: ["audio", "ac3"],
  0x82: ["audio", "dts"],
  0x87: ["audio", "eac3"],
  ac3: ["audio", "ac3"],
  eac3: ["audio", "eac3"],
  dts: ["audio", "dts"],
  Opus: ["audio", "Opus in MPEG-TS"],
};

const USABLE = ["avc", "hevc", "aac"];

/** The seconds after which times of 33 bits start over. */
const WRAP = 2 ** 33 / 90_000;

/** A step of more seconds than this is a splice in the stream. */
const JUMP = 10;

/** After this many PES packets with padding at their ends alone, padding is taken to mean the end. */
const PADDED_ENDS = 4;

const TABLE = { programs: 0, streams: 2 } as const;

/** One stream, as far as it has been read. */
interface Assembly extends TsStream {
  packets: TsPacket[];
  /** The bytes that the present PES packet still lacks. Video seldom states its length. */
  missing: number;
  /** How many PES packets have ended in padding, or -Infinity once one has gone on after it. */
  paddedEnds: number;
  padded: boolean;
  /** The first piece with the codec's parameters. */
  header?: Input;
  time?: number;
}

/** Reads nothing yet, since a transport stream has no header. */
export function openMpegTs(bytes: Bytes, layout: Layout): Container {
  const listings = new Map<number, Listing>();
  return {
    name: "mpegts",
    listings,
    live: bytes.size === undefined,
    async *batches() {
      const packets = tsPackets(bytes, layout);
      const { tables, streams } = await blaming("table of streams", () => readTables(packets));
      const assemblies = new Map<number, Assembly>();
      for (const stream of streams) {
        const [kind, codec] = TYPES[stream.type] ?? TYPES[stream.named ?? ""] ??
          [undefined, `type ${stream.type}`];
        if (!listings.has(stream.pid)) {
          listings.set(stream.pid, { kind, codec, usable: USABLE.includes(codec) });
        }
        if (kind) {
          assemblies.set(stream.pid, { ...stream, packets: [], missing: 0, paddedEnds: 0, padded: false });
        }
      }
      const finish = (assembly: Assembly) => readPes(assembly, tables, listings);
      for await (const packet of packets) {
        const assembly = assemblies.get(packet.pid);
        if (!assembly) continue;
        if (assembly.padded) assembly.paddedEnds += packet.begins ? 1 : -Infinity;
        assembly.padded = packet.padded;
        if (packet.begins && assembly.packets.length > 0) yield await finish(assembly);
        if (add(assembly, packet)) yield await finish(assembly);
      }
      for (const assembly of assemblies.values()) {
        if (assembly.packets.length > 0) yield await finish(assembly);
      }
    },
  };
}

/** Reads as far as the first program's table of streams. Gives the packets of both tables too. */
async function readTables(
  packets: AsyncIterator<TsPacket>,
): Promise<{ tables: Uint8Array[]; streams: TsStream[] }> {
  const tables: Uint8Array[] = [];
  let pid = 0;
  let parts: TsPacket[] = [];
  for (let next; !(next = await packets.next()).done;) {
    if (next.value.pid !== pid || !(next.value.begins || parts.length > 0)) continue;
    parts = next.value.begins ? [next.value] : [...parts, next.value];
    const table = tableOf(parts);
    if (!table) continue;
    const whole = parts.splice(0).map(({ bytes }) => bytes);
    if (pid !== 0 && table[0] === TABLE.streams) {
      return { tables: [...tables, ...whole], streams: streamsOf(table) };
    }
    if (table[0] === TABLE.programs && (pid = programOf(table) ?? 0) !== 0) tables.push(...whole);
  }
  throw new MediaError("it is MPEG-TS with no table of its streams");
}

/** Adds a packet to the stream's PES packet, and tells whether that is whole. */
function add(assembly: Assembly, packet: TsPacket): boolean {
  const { begins, payload, padded } = packet;
  if (begins) assembly.missing = 6 + (payload.length >= 6 && payload.readUInt16BE(4) || Infinity);
  else if (assembly.packets.length === 0) return false;
  if (assembly.packets.push(packet) * packet.bytes.length > MAX_READ) {
    throw new MediaError("a frame never ends");
  }
  assembly.missing -= payload.length;
  return assembly.missing <= 0 ||
    (assembly.missing === Infinity && padded && assembly.paddedEnds >= PADDED_ENDS);
}

/** Takes the stream's PES packet. One that cannot be read gives nothing, since a stream may be joined or lose packets anywhere. */
async function readPes(
  assembly: Assembly,
  tables: readonly Uint8Array[],
  listings: ReadonlyMap<number, Listing>,
): Promise<Packet[]> {
  const parts = assembly.packets.splice(0).map(({ bytes }) => bytes);
  const listing = listings.get(assembly.pid)!;
  if (!listing.usable) return [{ track: assembly.pid, time: NaN, duration: 0, key: false, data: parts[0]! }];
  const piece = openInput(Buffer.concat([...tables, ...parts]), assembly.header);
  const packets = await readPiece(piece, new Map([[1, listing]])).catch((): Packet[] => []);
  if (packets.length > 0) assembly.header ??= piece;
  if (listing.format && assembly.language && !listing.format.language) {
    listing.format = { ...listing.format, language: assembly.language };
  }
  return packets.map((packet) => {
    const before = assembly.time ?? packet.time;
    const time = assembly.time = packet.time + WRAP * Math.round((before - packet.time) / WRAP);
    return { ...packet, track: assembly.pid, time, restart: Math.abs(time - before) > JUMP };
  });
}
