/** The parsers below WebTransport: HTTP/3 frames, capsules, QPACK and its Huffman code. */

import assert from "node:assert/strict";
import { readClose } from "../../lib/transport/webtransport/capsules.ts";
import { CLOSE_SESSION, FrameType, Http3Error, Setting } from "../../lib/transport/webtransport/codes.ts";
import { varints } from "../../lib/transport/varints.ts";
import { frame, FrameReader } from "../../lib/transport/webtransport/frames.ts";
import { readHeaders, readSettings } from "../../lib/transport/webtransport/http3.ts";
import { decodeHuffman } from "../../lib/transport/webtransport/huffman.ts";
import { decodeFields, encodeFields } from "../../lib/transport/webtransport/qpack.ts";
import { bytes } from "../wire/support.ts";
import type { Dice } from "./dice.ts";
import { join, mutate, split } from "./mutate.ts";

/** Huffman-coded strings from RFC 7541, appendix C.4. */
const CODED = ["f1e3c2e5f23a6ba0ab90f4ff", "a8eb10649cbf", "25a849e95ba97d7f"].map(bytes);

/** A frame or a capsule of a reserved type. */
const grease = (dice: Dice) => frame(0x21 + 0x1f * dice.below(2 ** dice.below(40)), dice.bytes(20));

/** A field section with every kind of line that needs no dynamic table. */
function section(dice: Dice): Uint8Array {
  const lines = dice.some(6, () => {
    const coded = dice.pick(CODED);
    return dice.pick([
      Uint8Array.of(0xc0 | dice.below(63)),
      Uint8Array.of(0xff, dice.below(36)),
      Uint8Array.of(0x50 | dice.below(15), 0x80 | coded.length, ...coded),
      encodeFields({ [dice.pick([":path", "origin", "a"])]: "é".repeat(dice.below(200)) }).subarray(2),
    ]);
  });
  return join([encodeFields({}), ...lines]);
}

function readerOf(chunks: Uint8Array[]): FrameReader {
  return new FrameReader({ read: () => Promise.resolve(chunks.shift() ?? null) });
}

function refusal(error: unknown): string {
  if (error instanceof Http3Error) return error.message;
  throw error;
}

/** `make` passes each layer through `spoil`, so that a fault may lie inside lengths that are right. */
async function check(
  dice: Dice,
  read: (frames: FrameReader) => Promise<unknown>,
  make: (spoil: (bytes: Uint8Array) => Uint8Array) => Uint8Array,
): Promise<void> {
  assert.ok(await read(readerOf(split(dice, make((bytes) => bytes)))));
  const broken = make((bytes) => dice.chance() ? mutate(dice, bytes) : bytes);
  assert.deepEqual(
    await read(readerOf(split(dice, broken))).catch(refusal),
    await read(readerOf(broken.length > 0 ? [broken] : [])).catch(refusal),
  );
}

export async function frames(dice: Dice): Promise<void> {
  await check(
    dice,
    async (frames) => readHeaders(frames, await frames.varint()),
    (spoil) =>
      spoil(join([...dice.some(2, () => grease(dice)), frame(FrameType.headers, spoil(section(dice)))])),
  );
  const settings = dice.some(6, () => varints(dice.pick(Object.values(Setting)), dice.below(2 ** 20)));
  await check(dice, readSettings, (spoil) => spoil(frame(FrameType.settings, spoil(join(settings)))));
}

export function capsules(dice: Dice): Promise<void> {
  return check(dice, readClose, (spoil) => {
    const close = frame(CLOSE_SESSION, spoil(join([new Uint8Array(4), dice.bytes(40)])));
    const body = spoil(join([...dice.some(2, () => grease(dice)), close]));
    const parts = split(dice, body).flatMap((part) => [
      ...dice.some(1, () => grease(dice)),
      frame(FrameType.data, part),
    ]);
    return spoil(join(parts));
  });
}

export function qpack(dice: Dice): void {
  const valid = section(dice);
  decodeFields(valid);
  try {
    decodeFields(mutate(dice, valid), dice.pick([64, 16_384]));
  } catch (error) {
    refusal(error);
  }
}

export function huffman(dice: Dice): void {
  const coded = mutate(dice, join([dice.pick(CODED), new Uint8Array(dice.below(5)).fill(0xff)]));
  const decoded = decodeHuffman(coded);
  // A code has 5 to 30 bits, and the padding at most 7.
  const bits = 8 * coded.length;
  assert.ok(!decoded || (decoded.length * 5 <= bits && decoded.length * 30 + 7 >= bits));
}
