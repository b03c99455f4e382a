import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { parseProfile, Scheduler, SHIPPED_PROFILES, shippedProfile } from "../../lib/shape/mod.ts";
import { meta } from "./support.ts";

const FOLDER = new URL("../../profiles/", import.meta.url);

Deno.test("every file in profiles/ is listed under its name, and opens with a line on its use", () => {
  assert.deepEqual(readdirSync(FOLDER).sort(), SHIPPED_PROFILES.map((name) => `${name}.toml`).sort());
  for (const name of SHIPPED_PROFILES) {
    const text = readFileSync(new URL(`${name}.toml`, FOLDER), "utf8");
    assert.match(text, /^# For /);
    assert.deepEqual(shippedProfile(name), parseProfile(text, { name }));
  }
});

Deno.test("in every shipped profile audio resumes at once, and no traffic passes the buckets", () => {
  for (const name of SHIPPED_PROFILES) {
    const scheduler = new Scheduler(shippedProfile(name), { report: () => assert.fail(name) });
    const { queue } = scheduler.classify(meta({ track: { namespace: [], name: "main.audio.0" } }));
    assert.ok(queue.overflow === "reliable" || queue.resumeAfter === 0, name);
    scheduler.classify(meta());
  }
});

Deno.test("the default profile leaves the draft's priorities in charge", () => {
  const { discipline, buckets, classes } = shippedProfile("default");
  assert.deepEqual([discipline, buckets], ["strict", []]);
  assert.ok(classes.every(({ rank, delay }) => rank === 0 && delay === 0));
});

Deno.test("an unknown name lists the shipped ones", () => {
  assert.throws(() => shippedProfile("fast"), /default, reliable, audio-first/);
});
