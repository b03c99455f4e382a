import assert from "node:assert/strict";
import { configureSync } from "@logtape/logtape";
import { rigTest } from "../../support/rig.ts";
import { encoder, run } from "./support.ts";

/** Runs two encoders side by side, and returns the track of each log record that recommends `--standby`. */
async function warnedTracks(rig, backupGroup) {
  const records = [];
  configureSync({
    reset: true,
    sinks: { all: (record) => records.push(record) },
    loggers: [["sluice"], ["logtape", "meta"]].map((category) => (
      { category, sinks: ["all"], lowestLevel: "warning" }
    )),
  });
  const encoders = [100, backupGroup].map((group) => encoder(rig.peer(), "frame", { group }));
  await rig.settle();
  await run(rig.clock, encoders, 3000);
  for (const { properties } of records) assert.match(properties.problem, /see --standby/);
  return records.map(({ properties }) => properties.track).sort();
}

rigTest("a second feed is warned of once for each track", async (rig) => {
  assert.deepEqual(await warnedTracks(rig, 1000), ["live--audio", "live--video"]);
});

rigTest("a publisher of the same Objects is not warned of", async (rig) => {
  assert.deepEqual(await warnedTracks(rig, 100), []);
});

rigTest("a standby is not warned of", async (rig) => {
  assert.deepEqual(await warnedTracks(rig, 1000), []);
}, { standby: [["live"]] });
