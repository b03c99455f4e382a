import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, parseProfile } from "../../lib/mod.ts";
import { viewTracks } from "../../lib/hub/mod.ts";
import { ThreadMetrics } from "../../lib/web/metrics/thread_metrics.ts";
import { metricsRoute } from "../../lib/web/mod.ts";
import { samplesIn, scrape, total } from "../support/metrics.ts";
import { localRelay } from "../support/relay.ts";
import { rigTest } from "../support/rig.ts";

const GAUGES = ["sessions", "subscriptions", "tracks", "queued_bytes", "shape_queued_objects", "cache_bytes"];

/** Those of the metrics `sluice_*` that `expected` has. */
function assertTotals(samples, expected) {
  const names = Object.keys(expected);
  assert.deepEqual(
    Object.fromEntries(names.map((name) => [name, total(samples, `sluice_${name}`)])),
    expected,
  );
}

/** The metrics of a rig's hub. */
async function samplesOf({ hub }) {
  const metrics = new ThreadMetrics(hub, { links: 0 });
  const route = metricsRoute({
    cluster: { nodes: [], connected: true },
    threads: () => metrics.read(),
    liveTracks: () => viewTracks(hub).filter(({ publishers }) => publishers > 0).length,
    udpDrops: () => undefined,
    certificateExpiry: () => new Date(0),
  });
  metrics.close();
  return samplesIn(await (await route.handle()).text());
}

Deno.test("the metrics count real traffic, hold no peer's text, and their gauges return to zero", async () => {
  await using relay = await localRelay({ cache: { age: 1500 } });
  const dial = (url, draft) =>
    connect(`${url}/peer?label=peer`, { fingerprint: relay.fingerprint, drafts: [draft] });
  const clients = [await dial(relay.quic, 22), await dial(relay.https, 18), await dial(relay.https, 18)];
  const [publisher, ...viewers] = clients;
  const writer = await publisher.publish("peer", "peer");
  const readers = await Promise.all(viewers.map((viewer) => viewer.subscribe("peer", "peer")));
  const places = [0, 1, 2].map(() => writer.write(new Uint8Array(1000)));
  for (const objects of readers.map((reader) => reader[Symbol.asyncIterator]())) {
    for (const _ of places) await objects.next();
  }
  await Array.fromAsync(await viewers[0].fetch("peer", "peer", { from: places[0], to: places[1] }));

  const response = await fetch(`${relay.http}/metrics`);
  const text = await response.text();
  const busy = samplesIn(text);
  assert.match(response.headers.get("content-type"), /^text\/plain; version=0\.0\.4/);
  assert.doesNotMatch(text, /peer/);
  assert.equal(busy['sluice_sessions{draft="22",transport="quic"}'], 1);
  assert.equal(busy['sluice_sessions{draft="18",transport="webtransport"}'], 2);
  assert.equal(busy['sluice_transit_seconds_bucket{le="+Inf"}'], 6);
  const counters = {
    received_objects_total: 3,
    sent_objects_total: 8,
    cache_hits_total: 2,
    refusals_total: 0,
  };
  assertTotals(busy, { ...counters, sessions: 3, subscriptions: 2, tracks: 1, transit_seconds_count: 6 });
  const thousands = [busy.sluice_received_bytes_total, busy.sluice_sent_bytes_total].map((n) =>
    Math.floor(n / 1000)
  );
  assert.deepEqual(thousands, [3, 8]);
  assert.ok(busy.sluice_cache_bytes > 3000);

  await Promise.all(clients.map((client) => client.close()));
  let idle;
  for (let tries = 0; tries < 100 && (idle = await scrape(relay.http)).sluice_cache_bytes > 0; tries++) {
    await sleep(100);
  }
  assertTotals(idle, Object.fromEntries(GAUGES.map((name) => [name, 0])));
  for (const key of Object.keys(busy).filter((key) => /_total\b/.test(key))) {
    assert.ok(idle[key] >= busy[key], key);
  }
});

Deno.test("a refusal is counted under its cause", async () => {
  await using relay = await localRelay({ drafts: [22] });
  await assert.rejects(connect(relay.https, { fingerprint: relay.fingerprint, drafts: [18] }));
  const samples = await scrape(relay.http);
  assert.deepEqual(
    [samples['sluice_refusals_total{cause="draft"}'], total(samples, "sluice_refusals_total")],
    [1, 1],
  );
});

Deno.test("with an admin token, the metrics need it", async () => {
  await using relay = await localRelay({ adminToken: "secret" });
  for (const [token, status] of [["", 401], ["wrong", 401], ["secret", 200]]) {
    const response = await fetch(`${relay.http}/metrics`, { headers: { authorization: `Bearer ${token}` } });
    assert.deepEqual([response.status, /sluice_/.test(await response.text())], [status, status === 200]);
  }
});

const slow = (queue) =>
  parseProfile(`queue = { ${queue} }
    bucket = [{ name = "link", rate = "1kB/s", burst = "1kB" }]
    class = [{ name = 'a "b"', bucket = "link" }]`);

for (
  const [name, queue, params, metric] of [
    ["a shed", "max_objects = 2", {}, "sheds_total"],
    ["a delivery timeout", 'overflow = "reliable"', { objectTimeout: 100 }, "delivery_timeouts_total"],
  ]
) {
  rigTest(`${name} is counted by class, and every Object is accounted for`, async (rig) => {
    const publisher = await rig.publisher();
    await rig.subscriber(params, { profile: slow(queue) });
    const subgroup = publisher.subgroup(0);
    for (let id = 0; id < 5; id++) subgroup.object(id, { payload: new Uint8Array(900) });
    await rig.settle(3000);
    const samples = await samplesOf(rig);
    assert.equal(samples[`sluice_${metric}{class="a \\"b\\""}`], 1);
    const [offered, delivered, dropped] = ["offered", "delivered", "dropped"]
      .map((fate) => total(samples, `sluice_shape_${fate}_objects_total`));
    assert.ok(dropped > 0);
    assert.equal(offered, delivered + dropped + total(samples, "sluice_shape_queued_objects"));
  });
}

rigTest("a FETCH that only the publisher can answer counts as a miss and an upstream FETCH", async (rig) => {
  const [publisher, viewer] = [await rig.client({ delay: 5 }), await rig.client()];
  const writer = await rig.clock.run(publisher.publish("live", "video", { onDemand: true }));
  await rig.clock.run(publisher.announce("live"));
  const [from, to] = [0, 1].map(() => writer.write(new Uint8Array(10)));
  await rig.clock.run(viewer.fetch("live", "video", { from, to }).then((reader) => Array.fromAsync(reader)));
  assertTotals(await samplesOf(rig), {
    cache_hits_total: 0,
    cache_misses_total: 2,
    upstream_fetches_total: 1,
  });
});

Deno.test("a blocked event loop shows in its histogram", async () => {
  await using relay = await localRelay();
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
  await sleep(1);
  const samples = await scrape(relay.http);
  const name = "sluice_event_loop_delay_seconds";
  assert.ok(samples[`${name}_sum`] > 0.1);
  assert.ok(samples[`${name}_bucket{le="0.1"}`] < samples[`${name}_count`]);
});
