import assert from "node:assert/strict";
import { rigTest } from "../../support/rig.ts";
import { at } from "../fetch/support.ts";
import { doneOf } from "./support.ts";

const STANDBY = { standby: [["live"]] };

/** Both send 0/0 and 0/1, and the first leaves. The standby goes on with 0/2 and 1/0. Returns what a viewer got. */
async function takeOver(rig, payload) {
  const [main, backup, viewer] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  for (const object of [0, 1]) {
    main.datagram(at(0, object), "main");
    await rig.settled(backup.datagram(at(0, object), payload));
  }
  await rig.settled(main.peer.close());
  await rig.settled(backup.datagram(at(0, 2), payload));
  await rig.settled(backup.datagram(at(1, 0), payload));
  assert.equal(doneOf(viewer), undefined);
  return viewer.datagrams.map(({ group, object }) => `${group}/${object}`);
}

rigTest("a standby with other datagrams in the same Group begins at its next Group", async (rig) => {
  assert.deepEqual(await takeOver(rig, "backup"), ["0/0", "0/1", "1/0"]);
}, STANDBY);

rigTest("a standby with the same datagrams finishes the Group", async (rig) => {
  assert.deepEqual(await takeOver(rig, "main"), ["0/0", "0/1", "0/2", "1/0"]);
}, STANDBY);
