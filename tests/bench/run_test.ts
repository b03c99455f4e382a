import assert from "node:assert/strict";
import { interests, Run } from "../../lib/bench/mod.ts";
import { Pacer } from "../../lib/bench/pacer.ts";
import { Percentiles } from "../../lib/bench/percentiles.ts";
import { openClient } from "../../lib/client/mod.ts";
import { parseProfile, UNSHAPED } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { sluice } from "../support/cli.ts";
import { localRelay } from "../support/relay.ts";
import { rigTest } from "../support/rig.ts";

const VIDEO = { name: "video", size: 1000, rate: 20, group: 20 };
const PLAN = {
  namespace: "bench",
  publishers: 2,
  subscribers: 5,
  room: 1,
  tracks: [VIDEO],
  warmup: 1010,
  duration: 5000,
};

/** Runs a plan against the rig's hub, over links of 5 ms each way. */
function run({ clock, hub }, plan, { profile = UNSHAPED, cpu = () => 0, onPhase } = {}) {
  const connect = () => {
    const link = memoryLink(clock, { delay: 5 });
    hub.open(link.server).then((session) => hub.attach(session, { profile }));
    return openClient(link.client, { clock, live: true });
  };
  return clock.run(new Run({ ...PLAN, ...plan }, { clock, connect, cpu, onPhase }).execute());
}

rigTest("a clear link delivers all that is due, with its delay as the latency", async (rig) => {
  const { objects, subscriptions, bitsPerSecond, latency, generator, failures } = await run(rig, {});
  assert.deepEqual(objects, { due: 500, delivered: 500, share: 1 });
  assert.deepEqual([subscriptions, bitsPerSecond, failures], [{ planned: 5, surviving: 5 }, 800_000, {}]);
  assert.ok(Math.abs(latency.p50 - 10) < 0.11 && latency.max === latency.p50 && !generator.limited);
});

rigTest("what a relay drops counts against it", async (rig) => {
  const profile = parseProfile(
    '[[bucket]]\nname = "half"\nrate = "80kbit/s"\n[[class]]\nname = "all"\nbucket = "half"',
  );
  const { objects: { share } } = await run(rig, { duration: 20_000 }, { profile });
  assert.ok(share > 0.4 && share < 0.6, `${share}`);
});

rigTest("a subscriber that is closed is no survivor, and what it missed is still due", async (rig) => {
  const onPhase = (phase) => phase === "measuring" && [...rig.hub.peers].at(-1).session.close();
  const { objects, subscriptions, failures } = await run(rig, {}, { onPhase });
  assert.deepEqual([objects.share, subscriptions.surviving, Object.values(failures)], [0.8, 4, [1]]);
});

rigTest("a generator that has used its whole core says that it was the limit", async (rig) => {
  assert.ok((await run(rig, {}, { cpu: () => rig.clock.now() })).generator.limited);
});

rigTest("a run that is ended while it dials still gives its report", async ({ clock }) => {
  const stop = new AbortController();
  const connect = () => {
    stop.abort("SIGINT");
    return Promise.reject(stop.signal.reason);
  };
  const { objects, failures } = await clock.run(
    new Run(PLAN, { clock, connect, cpu: () => 0, signal: stop.signal }).execute(),
  );
  assert.deepEqual([objects.delivered, failures], [0, {}]);
});

Deno.test("a generator that cannot keep up still lets its turn end", () => {
  let [now, tick] = [0];
  const clock = { now: () => now, after: (_, callback) => void (tick = callback) };
  const published = { client: { isOpen: true }, writer: { write: () => now += 5, nextGroup() {} } };
  new Pacer(clock, [{ load: { ...VIDEO, rate: 100_000 }, published, audience: 1 }]);
  for (let turn = 0; turn < 3; turn++) {
    const before = now;
    tick();
    assert.equal(now - before, 10);
  }
});

Deno.test("publishers subscribe to their room, and subscribers are shared among them", () => {
  assert.deepEqual(
    interests({ publishers: 5, subscribers: 2, room: 3 }),
    [[1, 2], [0, 2], [0, 1], [4], [3], [0], [1]],
  );
});

Deno.test("percentiles are right to within a hundredth", () => {
  const times = new Percentiles();
  assert.equal(times.at(0.5), null);
  for (let ms = 1; ms <= 1000; ms++) times.add(ms);
  for (const share of [0.5, 0.9, 0.99, 1]) assert.ok(Math.abs(times.at(share) / (1000 * share) - 1) < 0.01);
});

Deno.test("sluice bench prints a table or JSON, and refuses a load of nothing or of too much", async () => {
  await using relay = await localRelay();
  const short = ["--warmup", "0s", "--duration", "300ms", "--fingerprint", relay.fingerprint];
  const [table, json, empty, crowded] = await Promise.all([
    sluice(["bench", relay.https, ...short]),
    sluice(["bench", relay.quic, "--publishers", "3", "--room", "3", "--audio", "--json", ...short]),
    sluice(["bench", relay.quic, "--subscribers", "0"]),
    sluice(["bench", relay.quic, "--publishers", "2000", "--room", "2000"]),
  ]);
  assert.match(
    table.stdout,
    /Delivered +[\d.]+% .*\nSubscriptions +10 of 10 survived\nThroughput .*\nLatency +median/,
  );
  assert.match(table.stderr, /connecting\n.*warming up\n.*measuring\n.*finishing\n/);
  assert.deepEqual(JSON.parse(json.stdout).subscriptions, { planned: 12, surviving: 12 });
  assert.deepEqual([table.code, json.code, empty.code, crowded.code], [0, 0, 2, 2]);
});
