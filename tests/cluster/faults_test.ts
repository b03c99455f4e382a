/** Clusters on real QUIC and a real Redis, and an edge, with each part failing in turn. */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Valkey } from "iovalkey";
import { DoneCode } from "../../lib/wire/mod.ts";
import { serve, Sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { scrape } from "../support/metrics.ts";
import { testWith } from "../support/programs.ts";
import { startRedis } from "../support/redis.ts";
import { assertSteady, CERTIFICATE, Clients, inTouch, nodesOf, relayWith, together, until } from "./real.ts";

/** Longer than a node's entry lasts unless it is renewed. */
const LEASE_MS = 6500;

const FOLDER = folderWith({ cert: CERTIFICATE.cert, key: CERTIFICATE.key });
addEventListener("unload", FOLDER[Symbol.dispose]);

async function command({ url }, ...words) {
  const client = new Valkey(url);
  try {
    return await client.call(...words);
  } finally {
    client.disconnect();
  }
}

/** A relay in a process of its own, which can be killed and gives its port back. */
async function child(flags, { moqt = "moqt://localhost:0" } = {}) {
  const tls = ["--cert", FOLDER.at("cert"), "--key", FOLDER.at("key")];
  const relay = await serve([...flags, ...tls, "--listen", new URL(moqt).host]);
  return Object.assign(relay, { quic: `${relay.moqt}/live`, https: `${relay.https}/live` });
}

async function killedNode() {
  await using redis = await startRedis();
  await using a = await child(["--cluster", redis.url]);
  await using b = await relayWith({ cluster: redis.url });
  await using c = await relayWith({ cluster: redis.url });
  await using clients = new Clients();
  const counter = await clients.count([a.quic, b.quic], "twice");
  await clients.count(a.quic, "once");
  await (await clients.at(a.quic)).announce("doomed");
  const [moved, ended] = [await clients.watch(c.quic, "twice"), await clients.watch(c.https, "once")];
  const told = await clients.discover(b.quic);
  await until(() => told.length > 0);
  // The second publisher is known for a copy of the first only once both have sent the same Objects.
  await until(async () => (await scrape(c.http)).sluice_links === 2);
  await assertSteady(moved, { next: counter.next + 20 });

  a.kill("SIGKILL");
  await until(async () => await nodesOf(b) + await nodesOf(c) === 4 && told.length > 1, 10_000);
  assert.deepEqual(told, ["+doomed", "-doomed"]);
  await until(async () => await command(redis, "scard", "sluice:nodes") === 2);
  await until(() => ended.end);
  assert.deepEqual([ended.end.code, ended.end.lost], [DoneCode.INTERNAL_ERROR, undefined]);
  await assertSteady(moved, counter);
}

/** `strike` harms the server, awaits `meanwhile`, and gives the server that is there afterwards. */
async function outage(strike) {
  await using redis = await startRedis();
  await using a = await relayWith({ cluster: redis.url });
  await using b = await relayWith({ cluster: redis.url });
  await using clients = new Clients();
  const counter = await clients.count(a.quic, "running");
  const viewer = await clients.watch(b.quic, "running");
  const announcer = await clients.at(a.quic);
  await announcer.announce("stays");
  const withdraw = await announcer.announce("goes");
  const told = await clients.discover(b.quic);
  await until(() => told.length === 2);

  await using _after = await strike(redis, async ({ noticed }) => {
    if (noticed) await until(async () => !await inTouch(a) && !await inTouch(b));
    withdraw();
    await announcer.announce("comes");
    await clients.count(a.quic, "new");
    await clients.watch(a.quic, "new");
    await assertSteady(await clients.watch(b.quic, "running"), counter);
  });
  await until(async () => told.length >= 4 && await inTouch(a) && await inTouch(b));
  await using c = await relayWith({ cluster: redis.url });
  for (const node of [b, c]) await clients.watch(node.quic, "new");
  await until(async () => await nodesOf(a) + await nodesOf(b) + await nodesOf(c) === 9);
  await assertSteady(viewer, counter);
  assert.deepEqual(told.sort(), ["+comes", "+goes", "+stays", "-goes"]);
}

async function lateDirectory() {
  const first = await startRedis();
  await first.stop();
  await using a = await relayWith({ cluster: first.url });
  await using b = await relayWith({ cluster: first.url });
  await using clients = new Clients();
  await clients.count(a.quic, "early");
  assert.equal(await inTouch(a), false);
  const viewer = clients.watch(b.quic, "early", { wait: 20_000 });
  await using _redis = await startRedis({ port: first.port });
  await viewer;
}

/** Runs `body` while `sluice pub` sends numbered lines and `sluice sub` takes them, and asserts that all came. */
async function withLines({ from, to }, body) {
  const place = ["demo", "--track", "lines", "--fingerprint", CERTIFICATE.sha256];
  await using stack = new AsyncDisposableStack();
  const subs = to.map((url) => stack.use(new Sluice(["sub", url, ...place])));
  const pub = stack.use(new Sluice(["pub", from, ...place]));
  const lines = [];
  const send = () => pub.write(lines[lines.length] = `${lines.length} ${"x".repeat(1000)}\n`);
  await send();
  await Promise.all(subs.map(({ stdout }) => stdout.until(/\n/)));
  const timer = setInterval(send, 10);
  await body().finally(() => clearInterval(timer));
  await send();
  const published = await pub.finish();
  assert.equal(published.code, 0, published.stderr);
  const numbers = (text) => text.match(/\d+/g).join();
  for (const sub of subs) {
    const { code, stdout, stderr } = await sub.exited;
    assert.deepEqual([code, numbers(stdout)], [0, numbers(lines.join(""))], stderr);
  }
  return { moves: published.stderr.match(/going away/g)?.length, subs };
}

async function drainingNode() {
  await using redis = await startRedis();
  await using a = await relayWith({ cluster: redis.url });
  await using b = await relayWith({ cluster: redis.url });
  await using c = await relayWith({ cluster: redis.url });
  const { moves, subs } = await withLines({ from: a.quic, to: [b.https, c.quic] }, async () => {
    await a.drain({ timeout: 30_000 });
    // A node that had not said farewell would still have its lease.
    assert.equal((await command(redis, "keys", "sluice:node:*")).length, 2);
    await until(async () => await nodesOf(b) + await nodesOf(c) === 4);
  });
  assert.equal(moves, 1);
  for (const { stderr } of subs) assert.doesNotMatch(stderr.text, /reconnect/);
}

async function rollingRestart() {
  await using redis = await startRedis();
  await using stack = new AsyncDisposableStack();
  const start = async (old = undefined) => stack.use(await child(["--cluster", redis.url], old));
  const nodes = await Promise.all([start(), start(), start()]);
  const { moves } = await withLines(
    { from: nodes[0].quic, to: [nodes[1].https, nodes[2].quic] },
    async () => {
      for (const node of nodes) {
        const { code, stderr } = await node.kill("SIGTERM");
        assert.equal(code, 0);
        assert.doesNotMatch(stderr, /GOAWAY_TIMEOUT|"level":"error"/i);
        const reborn = await start(node);
        await until(async () => await nodesOf(reborn) === 3);
      }
    },
  );
  assert.ok(moves >= 1);
}

async function restartedOrigin() {
  await using origin = await child([]);
  await using edge = await relayWith({ upstream: origin.moqt });
  await using clients = new Clients();
  await clients.count(origin.quic, "video");
  const viewer = await clients.watch(edge.https, "video");
  await origin.kill("SIGKILL");
  await using reborn = await child([], origin);
  const before = viewer.got.length;
  const counter = await clients.count(reborn.quic, "video", { firstGroup: 1000 });
  await until(() => viewer.got.length > before || viewer.end);
  viewer.got.splice(0, before);
  await assertSteady(viewer, counter);
}

testWith(["redis-server"], "linked relays ride out faults", (t) =>
  together(t, {
    "a node that is killed is out of the directory in 10 s, and its subscribers move or are ended":
      killedNode,
    "work goes on while Redis is down, and the directory is rebuilt when it returns empty": () =>
      outage(async (redis, meanwhile) => {
        await redis.stop();
        await Promise.all([meanwhile({ noticed: true }), sleep(LEASE_MS)]);
        return startRedis({ port: redis.port });
      }),
    "work goes on while Redis hangs, and leases that ran out meanwhile take no node away": () =>
      outage(async (redis, meanwhile) => {
        Deno.kill(redis.pid, "SIGSTOP");
        await Promise.all([meanwhile({ noticed: true }), sleep(LEASE_MS)]);
        Deno.kill(redis.pid, "SIGCONT");
      }),
    "a directory that is flushed is rebuilt": () =>
      outage(async (redis, meanwhile) => {
        await command(redis, "flushall");
        await meanwhile({ noticed: false });
        await until(async () => (await command(redis, "keys", "sluice:node:*")).length === 2);
        await sleep(LEASE_MS);
      }),
    "a server that is out of memory counts as down until it has room": () =>
      outage(async (redis, meanwhile) => {
        await command(redis, "config", "set", "maxmemory", "1");
        await meanwhile({ noticed: true });
        await command(redis, "config", "set", "maxmemory", "0");
      }),
    "nodes that start before Redis find each other when it comes": lateDirectory,
    "a subscriber of an edge outlasts a restart of the origin": restartedOrigin,
  }));

// A move has a few seconds, so these do not share the event loop and the cores with the scenarios above.
testWith(
  ["redis-server"],
  "pub moves off a draining node, and subscribers elsewhere lose no line",
  drainingNode,
);
testWith(["redis-server"], "pub and sub lose no line in a rolling restart of three nodes", rollingRestart);
