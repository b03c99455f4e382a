import assert from "node:assert/strict";
import { rigTest } from "../../support/rig.ts";

/** Each case lists the Subgroups that begin together, turn by turn, as Group and Subgroup ID. */
const CASES = {
  "three Subgroups one by one": [["0/0"], ["0/1"], ["0/2"]],
  "Subgroups that begin out of order": [["0/2"], ["0/0"], ["0/1"]],
  "Groups in one turn": [["0/0", "0/1", "1/0", "1/1", "2/0", "2/1"]],
  "Groups in one turn after another": [["0/0"], ["1/0", "2/0", "3/0", "3/1"]],
  "a Subgroup of an earlier Group": [["0/0"], ["1/0"], ["0/1"], ["1/1"]],
  "Groups with sparse IDs": [["1000/0"], ["2000/0", "3000/0", "4000/0"]],
};

for (const [name, turns] of Object.entries(CASES)) {
  for (const descending of [false, true]) {
    rigTest(`the transport sends ${name} by the ${descending ? "de" : "a"}scending order`, async (rig) => {
      const [publisher, { peer }] = [await rig.publisher(), await rig.subscriber({ descending })];
      const idsOf = (key) => key.split("/").map(Number);
      rig.link(peer).rate = 0;
      for (const turn of turns) {
        for (const [group, subgroup] of turn.map(idsOf)) {
          publisher.subgroup(group, { subgroup }).object(subgroup, "x".repeat(5000)).fin();
        }
        await rig.settle(5);
      }
      rig.link(peer).rate = 200_000;
      const ended = new Set();
      for (let step = 0; step < 20; step++) {
        await rig.settle(10);
        for (const { header, end } of peer.streams) if (end) ended.add(`${header.group}/${header.subgroup}`);
      }
      const expected = turns.flat().map(idsOf).sort((a, b) =>
        (a[0] - b[0]) * (descending ? -1 : 1) || a[1] - b[1]
      );
      assert.deepEqual([...ended].map(idsOf), expected);
    });
  }
}
