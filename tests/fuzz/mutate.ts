/** What happens to valid bytes on their way to a parser. */

import { Buffer } from "node:buffer";
import { varints } from "../../lib/transport/varints.ts";
import { Writer } from "../../lib/wire/mod.ts";
import type { Dice } from "./dice.ts";
import { edge } from "./values.ts";

/** Bytes of their own, since a reader may keep what it is given. */
export function join(parts: readonly Uint8Array[]): Uint8Array {
  return new Uint8Array(Buffer.concat(parts));
}

/** Makes up to three edits, or now and then gives random bytes instead. */
export function mutate(dice: Dice, bytes: Uint8Array): Uint8Array {
  if (dice.chance(0.05)) return dice.bytes(60);
  for (let edits = 1 + dice.below(3); edits > 0; edits--) {
    const at = dice.below(bytes.length + 1);
    const [removed, added] = dice.pick<() => [number, Uint8Array]>([
      () => [1, Uint8Array.of((bytes[at] ?? 0) ^ 1 << dice.below(8))],
      () => [1, Uint8Array.of((bytes[at] ?? 0) + dice.pick([-1, 1]))],
      () => [1, new Writer().varint(edge(dice)).finish()],
      () => [1, varints(Number(edge(dice)) % 2 ** 62)],
      () => [dice.below(4), dice.bytes(4)],
      () => [0, bytes.subarray(dice.below(at), at)],
      () => [Infinity, dice.bytes(2)],
    ])();
    bytes = join([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
  }
  return bytes;
}

/** Cuts at random places, into chunks that are never empty. */
export function split(dice: Dice, bytes: Uint8Array): Uint8Array[] {
  const most = Math.max(dice.pick([1, 3, 20, 2000]), bytes.length / 50);
  const chunks = [];
  for (let at = 0; at < bytes.length;) chunks.push(bytes.slice(at, at += 1 + dice.below(most)));
  return chunks;
}
