/** The MoQT parsers of every draft. */

import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import { controlStream, type Drain, fetchStream, plain, subgroupStream } from "../wire/support.ts";
import type { Dice } from "./dice.ts";
import { join, mutate, split } from "./mutate.ts";
import { Samples } from "./samples.ts";
import { id } from "./values.ts";

function outcome(drain: Drain, chunks: readonly Uint8Array[]) {
  const [input, found] = [new wire.Assembler(), []];
  try {
    for (const chunk of chunks) {
      input.push(chunk);
      drain(input, found);
    }
    return { found: plain(found), waiting: input.length };
  } catch (error) {
    if (!(error instanceof wire.SessionError || error instanceof wire.TooLarge)) throw error;
    return { found: plain(found), error: String(error) };
  }
}

/** The valid bytes must parse, and the broken ones must give the same however they are cut. */
function check(dice: Dice, open: () => Drain, [valid, broken]: readonly [Uint8Array, Uint8Array]): void {
  const { error, waiting } = outcome(open(), split(dice, valid));
  assert.deepEqual({ error, waiting }, { error: undefined, waiting: 0 });
  assert.deepEqual(outcome(open(), split(dice, broken)), outcome(open(), [broken]));
}

export function messages(dice: Dice): void {
  const draft = dice.pick(wire.DRAFTS);
  const samples = new Samples(dice, draft);
  const [first, second] = [samples.anyMessage(), samples.anyMessage()];
  const broken = dice.chance(0.8) ? samples.mutateBody(first) : mutate(dice, first);
  check(dice, () => controlStream(draft), [join([first, second]), join([broken, second])]);
}

export function subgroups(dice: Dice): void {
  const valid = join(new Samples(dice, dice.pick(wire.DRAFTS)).subgroup(id(dice)));
  check(dice, () => subgroupStream(), [valid, mutate(dice, valid)]);
}

export function fetches(dice: Dice): void {
  const [draft, descending] = [dice.pick(wire.DRAFTS), dice.chance()];
  const valid = new Samples(dice, draft).fetched(descending);
  check(dice, () => fetchStream(descending, 2 ** 20, draft.fetch), [valid, mutate(dice, valid)]);
}

export function datagrams(dice: Dice): void {
  const valid = new Samples(dice, dice.pick(wire.DRAFTS)).datagram(id(dice));
  assert.deepEqual(wire.encodeDatagram(wire.decodeDatagram(valid)!), valid);
  try {
    wire.decodeDatagram(mutate(dice, valid));
  } catch (error) {
    if (!(error instanceof wire.SessionError || error instanceof wire.TooLarge)) throw error;
  }
}
