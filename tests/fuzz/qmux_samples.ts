/** QMux frames that are well formed, though few make sense. */

import { varints } from "../../lib/transport/varints.ts";
import type { Dice } from "./dice.ts";
import { join } from "./mutate.ts";

const LONG_TYPES = {
  parameters: 0x3f5153300d0a0d0an,
  ping: 0x348c67529ef8c7bdn,
  pong: 0x348c67529ef8c7ben,
} as const;

const LARGEST = 2n ** 62n - 1n;

/** The parameters for the windows, the numbers of streams and the size of a datagram. */
const LIMIT_IDS = [0x04, 0x05, 0x06, 0x07, 0x08, 0x09, 0x20];

/** Any integer may take eight bytes. */
function wide(value: bigint): Uint8Array {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, value | (3n << 62n));
  return bytes;
}

function integer(dice: Dice, value: number): Uint8Array {
  return dice.chance(0.05) ? wide(BigInt(value)) : varints(value);
}

function anyInteger(dice: Dice): Uint8Array {
  if (dice.chance(0.1)) return wide(dice.pick([2n ** 32n, 2n ** 53n + 1n, LARGEST]));
  return integer(dice, dice.below(dice.pick([4, 40, 40, 8000, 2 ** 21])));
}

function counted(dice: Dice, bytes: Uint8Array): Uint8Array {
  return join([integer(dice, bytes.length), bytes]);
}

/** Transport parameters that allow anything from nothing to far too much. An idle timeout would run in real time. */
export function parameters(dice: Dice): Uint8Array {
  const pairs = [...LIMIT_IDS, 0x1234].filter(() => dice.chance(0.9)).flatMap((id) => [
    integer(dice, id),
    counted(dice, dice.chance(0.7) ? varints(2 ** 20) : anyInteger(dice)),
  ]);
  return join([wide(LONG_TYPES.parameters), counted(dice, join(pairs))]);
}

/** A STREAM frame with a length, and without FIN. */
export function streamFrame(stream: number, data: Uint8Array): Uint8Array {
  return join([varints(0x0a, stream, data.length), data]);
}

/** A frame of any type. Some types take the rest of their record. */
export function anyFrame(dice: Dice): Uint8Array {
  const withIntegers = (type: number, count: number) => [
    integer(dice, type),
    ...Array.from({ length: count }, () => anyInteger(dice)),
  ];
  const stream = () => {
    const type = 0x08 + dice.below(8);
    const data = dice.bytes(20);
    return [...withIntegers(type, type & 0x04 ? 2 : 1), type & 0x02 ? counted(dice, data) : data];
  };
  const close =
    () => [...dice.chance() ? withIntegers(0x1c, 2) : withIntegers(0x1d, 1), counted(dice, dice.bytes(9))];
  if (dice.chance(0.03)) return dice.chance() ? parameters(dice) : join(close());
  return join(
    dice.pick<() => Uint8Array[]>([
      stream,
      stream,
      () => [integer(dice, 0), new Uint8Array(dice.below(20))],
      () => dice.chance() ? withIntegers(0x04, 3) : withIntegers(0x24, 4),
      () => withIntegers(0x05, 2),
      () => withIntegers(dice.pick([0x10, 0x12, 0x13, 0x14, 0x16, 0x17]), 1),
      () => withIntegers(dice.pick([0x11, 0x15]), 2),
      () => dice.chance() ? [varints(0x30), dice.bytes(20)] : [varints(0x31), counted(dice, dice.bytes(20))],
      () => [wide(dice.pick([LONG_TYPES.ping, LONG_TYPES.ping, LONG_TYPES.pong])), anyInteger(dice)],
    ])(),
  );
}
