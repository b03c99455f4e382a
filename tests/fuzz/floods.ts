/** One move of a hostile peer's, repeated thousands of times on a hub in virtual time, within a budget of work. */

import assert from "node:assert/strict";
import { shippedProfile } from "../../lib/shape/mod.ts";
import * as wire from "../../lib/wire/mod.ts";
import { Rig } from "../support/rig.ts";
import { Dice } from "./dice.ts";
import { LATE, LIVE, OWN, REPEATS } from "./repeats.ts";
import { workOf } from "./work.ts";

/** A rehearsal of the case, with this many times fewer moves, sets the budget. */
const SCALE = 10;

/** How many times more work a move may cost than in the rehearsal. A quadratic loop costs `SCALE` times more. */
const MAX_GROWTH = 3;

/** The blocks that any function may run for each move, since the rehearsal reaches fewer limits. */
const ALLOWANCE = 25;

/** The further blocks for each move of a function that the rehearsal did not count, as V8 may omit small functions. */
const UNREHEARSED = 500;

/** A function over its budget fails if each move costs twice as much again with this many times more of them. */
const RETRIAL = 3;

/** Limits would end most floods early, and an operator may raise them. */
const ROOM = 100_000;
const LIMITS = { requests: ROOM, namespaces: ROOM, tracks: ROOM, requestRate: ROOM, requestUpdates: ROOM };

const PROFILES = ["default", "reliable", "fair-share"].map(shippedProfile);

/** Makes the move, and then has healthy peers do each ordinary thing once among what the moves have left. */
async function play(dice: Dice, move: string, repeats: number): Promise<void> {
  const [profile, resets] = [dice.pick(PROFILES), dice.chance()];
  const rig = new Rig({ limits: LIMITS, cache: { age: 5000 }, maxStreams: ROOM, profile, resets });
  const [source, viewer, onlooker] = [
    rig.peer(),
    rig.peer(),
    rig.peer({ maxStreams: dice.pick([20, ROOM]) }),
  ];
  const peer = rig.peer({ draft: dice.pick([22, 22, 23]), maxStreams: dice.pick([20, ROOM]) });
  const [safe, live] = await rig.settled([source.publish("safe/video"), source.publish(LIVE)]);
  const subscription = viewer.subscribe("safe/video");
  onlooker.discover("wild");
  onlooker.subscribe(OWN, { rendezvousTimeout: 5000 });
  if (dice.chance()) source.announce("wild");
  live!.subgroup(0).objects(0, 1).fin();
  const make = await rig.settled(REPEATS[move]!({ rig, peer, dice }));

  const batch = dice.pick([10, repeats]);
  for (let index = 0; index < repeats; index++) {
    make(index);
    if ((index + 1) % batch === 0) await rig.settle(1);
  }

  await rig.settle();
  safe!.subgroup(0).objects(0, 1).fin();
  live!.subgroup(1).objects(0, 1).fin();
  source.publish(LATE).subgroup(0).objects(0).fin();
  const latecomer = rig.peer();
  const everything = { descending: dice.chance(), filter: { kind: "absolute", start: wire.FIRST } } as const;
  latecomer.descending = everything.descending;
  latecomer.discover("wild");
  latecomer.subscribe(OWN, { fill: everything });
  latecomer.fetch(OWN, everything);
  await rig.settle(200);
  live!.done();
  await rig.settle();
  assert.deepEqual([source.closed, viewer.closed, latecomer.closed], [undefined, undefined, undefined]);
  assert.deepEqual(subscription.locations, ["0/0", "0/1"]);
  await rig.drain();
}

/** Fails if any function's work grows much faster than the number of moves. */
export async function floods(dice: Dice, repeats: number): Promise<void> {
  const [move, seed] = [dice.pick(Object.keys(REPEATS)), dice.below(2 ** 31)];
  const rehearsal = await workOf(() => play(new Dice(seed, 0), move, repeats / SCALE));
  const work = await workOf(() => play(new Dice(seed, 0), move, repeats));
  assert.ok(work.size > 0, "no work was counted");
  const suspects = [...work].sort(([, a], [, b]) => b - a).filter(([place, blocks]) => {
    const before = rehearsal.get(place) ?? 0;
    return blocks > ALLOWANCE * repeats + (before > 0 ? MAX_GROWTH * SCALE * before : UNREHEARSED * repeats);
  });
  if (suspects.length === 0) return;
  // Work also jumps, once, where the moves pass a limit that the rehearsal did not reach.
  const retrial = await workOf(() => play(new Dice(seed, 0), move, RETRIAL * repeats));
  const excesses = suspects.filter(([place, blocks]) => (retrial.get(place) ?? 0) > 2 * RETRIAL * blocks)
    .map(([place, blocks]) =>
      `  ${place} ran ${blocks} blocks, and ${rehearsal.get(place) ?? 0} in the rehearsal`
    );
  if (excesses.length > 0) {
    throw new Error(`the move "${move}", ${repeats} times, is over budget:\n${excesses.join("\n")}`);
  }
}
