import assert from "node:assert/strict";
import { encodePairs, TrackProperties } from "../../../lib/wire/mod.ts";
import { rigTest } from "../../support/rig.ts";
import { fetchFrom } from "../fetch/support.ts";
import { fetchedTexts } from "../track/support.ts";

const CACHE = { cache: { size: 2 ** 20 } };

rigTest("the names and Properties of ended tracks count against the cache", async (rig) => {
  const properties = new TrackProperties(encodePairs([{ type: 0x3801, value: new Uint8Array(60_000) }]));
  const peer = rig.peer();
  for (let index = 0; index < 200; index++) {
    const publisher = peer.publish(`live/${index}`, {}, properties);
    publisher.subgroup(0).objects(0).fin();
    await rig.settled(publisher.done());
  }
  const { tracks } = rig.hub.scopes.get("/");
  assert.ok(
    tracks.size > 10 && tracks.size * 60_000 <= rig.hub.cache.bytes && rig.hub.cache.bytes <= 2 ** 20,
  );
}, CACHE);

rigTest("a flood under one path leaves another path's cache alone", async (rig) => {
  const [modest, flood] = [await rig.publisher(), await rig.publisher({}, { path: "/other" })];
  for (let group = 0; group < 10; group++) {
    modest.subgroup(group, { endsGroup: true }).object(0, "x".repeat(20_000)).fin();
  }
  for (let group = 0; group < 100; group++) {
    await rig.settled(flood.subgroup(group).object(0, "y".repeat(100_000)).fin());
  }
  assert.equal(fetchedTexts(await rig.settled(fetchFrom(rig, { fillTimeout: 0 }))).length, 10);
  assert.ok(rig.hub.cache.bytes > 0.8 * 2 ** 20 && rig.hub.cache.bytes <= 2 ** 20);
}, CACHE);
