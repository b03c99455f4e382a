/** The packets of an MPEG transport stream, and its table of streams. */

import { Buffer } from "node:buffer";
import { type Bytes, cutShort, view } from "../bytes.ts";

const SYNC = 0x47;
const SIZE = 188;

/** Camcorders put 4 bytes between packets, and error correction 16. */
const STRIDES = [SIZE, SIZE + 4, SIZE + 16];

const FLAG = { clock: 0x10, others: 0x0f } as const;
const DESCRIPTOR = { registration: 0x05, language: 0x0a, ac3: 0x6a, eac3: 0x7a, dts: 0x7b } as const;

/** Where the first packet begins, and how far apart packets are. */
export interface Layout {
  readonly start: number;
  readonly stride: number;
}

/** A packet of 188 bytes. */
export interface TsPacket {
  readonly bytes: Uint8Array;
  readonly pid: number;
  /** Whether a PES packet or a table begins in it. */
  readonly begins: boolean;
  /** Whether the muxer had too little to fill it. */
  readonly padded: boolean;
  readonly payload: Buffer;
}

/** An entry of the Program Map Table. */
export interface TsStream {
  readonly pid: number;
  readonly type: number;
  readonly language?: string;
  /** The codec that a descriptor names, for a stream of private data. */
  readonly named?: string;
}

/** The layout, if these first bytes are a transport stream's. A capture may begin inside a packet. */
export function layoutOf(head: Uint8Array): Layout | undefined {
  for (let start = 0; start < STRIDES.at(-1)!; start++) {
    const stride = STRIDES.find((stride) => [0, 1, 2, 3].every((n) => head[start + n * stride] === SYNC));
    if (stride) return { start, stride };
  }
}

/** The packets that have a payload. Bytes that are no packet, as after a loss, are passed over. */
export async function* tsPackets(input: Bytes, { start, stride }: Layout): AsyncGenerator<TsPacket, void> {
  let inStep = true;
  for (let bytes; (bytes = await input.read(start, inStep ? SIZE : stride + 1)).length > 0;) {
    if (bytes.length < SIZE && bytes[0] === SYNC) throw cutShort();
    inStep = bytes[0] === SYNC && (inStep || bytes[stride] === SYNC);
    start += inStep ? stride : 1;
    if (!inStep || !(bytes[3]! & 0x10)) continue;
    const packet = view(bytes).subarray(0, SIZE);
    const adaptation = packet[3]! & 0x20 ? 1 + packet[4]! : 0;
    const flags = adaptation > 1 ? packet[5]! : 0;
    const needed = flags === 0 ? 0 : flags & FLAG.clock ? 8 : 2;
    yield {
      bytes: packet,
      pid: packet.readUInt16BE(1) & 0x1fff,
      begins: (packet[1]! & 0x40) !== 0,
      padded: !(flags & FLAG.others) && adaptation > needed,
      payload: packet.subarray(4 + adaptation),
    };
  }
}

/** The table in these packets without its checksum, once it is whole. */
export function tableOf(packets: readonly TsPacket[]): Buffer | undefined {
  const payload = Buffer.concat(packets.map(({ payload }) => payload));
  const table = payload.subarray(1 + payload[0]!);
  const size = table.length < 3 ? Infinity : 3 + (table.readUInt16BE(1) & 0xfff);
  return size <= table.length ? table.subarray(0, size - 4) : undefined;
}

/** The PID of the first program's map, from the Program Association Table. */
export function programOf(table: Buffer): number | undefined {
  for (let at = 8; at + 4 <= table.length; at += 4) {
    if (table.readUInt16BE(at) !== 0) return table.readUInt16BE(at + 2) & 0x1fff;
  }
}

/** The streams of a Program Map Table. mediabunny reports neither their languages nor those that it cannot read. */
export function streamsOf(table: Buffer): TsStream[] {
  const streams: TsStream[] = [];
  for (let at = 12 + (table.readUInt16BE(10) & 0xfff), end; at + 5 <= table.length; at = end) {
    end = at + 5 + (table.readUInt16BE(at + 3) & 0xfff);
    const texts = new Map<number, string>();
    for (let tag = at + 5; tag + 2 <= Math.min(end, table.length); tag += 2 + table[tag + 1]!) {
      texts.set(table[tag]!, table.toString("latin1", tag + 2, tag + 2 + table[tag + 1]!));
    }
    streams.push({
      pid: table.readUInt16BE(at + 1) & 0x1fff,
      type: table[at]!,
      language: texts.get(DESCRIPTOR.language)?.match(/^(?!und)[a-z]{3}/)?.[0],
      named: (["ac3", "eac3", "dts"] as const).find((name) => texts.has(DESCRIPTOR[name])) ??
        texts.get(DESCRIPTOR.registration)?.slice(0, 4),
    });
  }
  return streams;
}
