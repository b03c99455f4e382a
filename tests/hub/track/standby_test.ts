import assert from "node:assert/strict";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import { doneOf, encoder, feedsOf, run, textsOf } from "./support.ts";

const STANDBY = { standby: [["live"]] };

async function stage(rig, { announces = false, group = 1000 } = {}) {
  const main = await rig.settled(encoder(rig.peer(), "main", { announces, group: 100 }));
  const backup = await rig.settled(encoder(rig.peer(), "backup", { announces, group }));
  const peer = rig.peer();
  const viewers = await rig.settled([peer.subscribe("live/video"), peer.subscribe("live/audio")]);
  await run(rig.clock, [main, backup], 2200);
  return { main, backup, viewers };
}

for (const announces of [false, true]) {
  for (const group of [1000, 100]) {
    for (const how of ["closes", "freezes"]) {
      const name = `${announces ? "announced" : "published"} tracks from Group ${group}`;
      rigTestBothWays(`a standby with ${name} takes them all over when the first ${how}`, async (rig) => {
        const { main, backup, viewers } = await stage(rig, { announces, group });
        assert.deepEqual(viewers.map(feedsOf), [["main from 0"], ["main from 0"]]);
        if (how === "closes") main.peer.close();
        await run(rig.clock, [backup], 1100);
        assert.deepEqual(viewers.map(feedsOf), Array(2).fill(["main from 0", "backup from 0"]));
        await run(rig.clock, how === "closes" ? [backup] : [main, backup], 3000);
        assert.deepEqual(viewers.map(feedsOf), Array(2).fill(["main from 0", "backup from 0"]));
        assert.deepEqual([viewers.map(doneOf), rig.hub.meter.takeovers], [[undefined, undefined], 2]);
      }, STANDBY);
    }
  }
}

rigTest("a standby with lower IDs begins a new incarnation", async (rig) => {
  const { main, backup, viewers } = await stage(rig, { group: 0 });
  await rig.settled(main.peer.close());
  const viewer = await rig.subscriber({ filter: { kind: "next" } });
  await run(rig.clock, [backup], 300);
  assert.deepEqual([feedsOf(viewers[0]), doneOf(viewers[0])[1]], [
    ["main from 0"],
    "the publisher started the track over",
  ]);
  assert.deepEqual(textsOf(viewer), Array(3).fill("backup"));
}, STANDBY);

rigTest("a standby that has yet to send takes over without a restart", async (rig) => {
  const [main, backup] = [encoder(rig.peer(), "main"), encoder(rig.peer(), "backup", { group: 1000 })];
  await rig.settle();
  const viewer = await rig.subscriber();
  await run(rig.clock, [main], 3000);
  await rig.settled(main.peer.close());
  await run(rig.clock, [backup], 500);
  assert.deepEqual([feedsOf(viewer), doneOf(viewer)], [["main from 0", "backup from 0"], undefined]);
}, STANDBY);

rigTest("one track that goes on keeps the whole namespace with its session", async (rig) => {
  const { main, backup, viewers } = await stage(rig);
  main.tracks.shift();
  await run(rig.clock, [main, backup], 5000);
  assert.deepEqual(viewers.map(feedsOf), [["main from 0"], ["main from 0"]]);
}, STANDBY);

rigTest("two healthy publishers of a slow track do not take turns", async (rig) => {
  const { main, backup, viewers } = await stage(rig);
  for (let round = 0; round < 10; round++) {
    await rig.settle(4000);
    for (const each of round % 2 ? [main, backup] : [backup, main]) await run(rig.clock, [each], 100);
  }
  assert.deepEqual(viewers.map(feedsOf), [["main from 0"], ["main from 0"]]);
}, STANDBY);

rigTest(
  "a session that announced first serves, though a standby's PUBLISH came before any viewer",
  async (rig) => {
    const main = await rig.settled(encoder(rig.peer(), "main", { announces: true }));
    const backup = await rig.settled(encoder(rig.peer(), "backup", { group: 1000 }));
    await run(rig.clock, [main, backup], 3000);
    const viewer = await rig.subscriber({ filter: { kind: "next" } });
    await run(rig.clock, [main, backup], 2000);
    assert.deepEqual([feedsOf(viewer), doneOf(viewer)], [["main from 0"], undefined]);
  },
  STANDBY,
);

rigTest("outside the prefix publishers are merged", async (rig) => {
  const { viewers } = await stage(rig);
  assert.deepEqual(new Set(textsOf(viewers[0])), new Set(["main", "backup"]));
}, { standby: [["other"]] });
