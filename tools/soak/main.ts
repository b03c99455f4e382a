/** `deno task soak [--time 10min] [--seed N] [--workers N] [--engine quinn]`. It prints its figures, and exits 1 if a target is missed. */

import { setTimeout as sleep } from "node:timers/promises";
import { Option } from "commander";
import { connect, type TrackReader } from "../../lib/mod.ts";
import { type Engine, ENGINES } from "../../lib/transport/engine.ts";
import { type Figure, whole } from "../bench/benchmark.ts";
import { remedyFor } from "../bench/lineup.ts";
import { publishPaced } from "../bench/load.ts";
import { pathTo } from "../bench/path.ts";
import { watchCpu } from "../bench/usage.ts";
import { parseWhole, timedTask } from "../options.ts";
import { serve, type Served } from "../../tests/support/cli.ts";
import { crowd } from "./crowd.ts";
import { type Footprint, footprintOf, leftOver, peaks, watchFootprint } from "./footprint.ts";
import { trickleFrom } from "./trickle.ts";

const PACE = { bitsASecond: 500e3, objectsASecond: 25 };

/** The rate of the links that are too narrow for the steady track. */
const NARROW_RATE = 100e3;

/** The steady track alone fills the cache in 17 s. */
const CACHE = { size: "1MiB", seconds: 20 };

/** Time for the relay to notice that a peer is dead, and for its cache to age. */
const SETTLE_SECONDS = 10 + CACHE.seconds + 10;

const GAUGES = ["sessions", "subscriptions", "tracks", "queued_bytes", "cache_bytes"].map((name) =>
  `sluice_${name}`
);

interface Options {
  readonly seed: number;
  readonly time: number;
  readonly workers: number;
  readonly engine: Engine;
}

const none = (name: string, value: number): Figure => (
  { name, value, unit: "", target: { text: "0", met: value === 0 } }
);

/** Each gauge, summed over its labels. One that is missing is NaN. */
async function gauges(relay: Served): Promise<number[]> {
  const text = await (await fetch(new URL("/metrics", relay.http))).text();
  return GAUGES.map((name) => {
    const values = [...text.matchAll(new RegExp(`^${name}(?:\\{.*\\})? (\\S+)$`, "gm"))];
    return values.reduce((sum, [, value]) => sum + Number(value), values.length > 0 ? 0 : NaN);
  });
}

async function countDistinct(reader: TrackReader): Promise<number> {
  const seen = new Set<string>();
  for await (const { group, object } of reader) seen.add(`${group}/${object}`);
  return seen.size;
}

/** Runs the load, and resolves when every client has gone. `before` is read with only the steady clients there. */
async function load(
  relay: Served,
  { seed, time }: Options,
): Promise<{ figures: Figure[]; before: Footprint }> {
  await using stack = new AsyncDisposableStack();
  const { fingerprint } = relay;
  const lossy = stack.use(await pathTo(relay, { bitsASecond: 10e6, roundTrip: 20, loss: 0.02 }));
  const slow = stack.use(await pathTo(relay, { bitsASecond: NARROW_RATE, roundTrip: 20, loss: 0.02 }));
  const [, ws, wss] = await relay.stdout.until(/(ws:\S+)\s.*(wss:\S+)\s/s);
  const trickle = await trickleFrom(stack, { port: Number(new URL(ws!).port), bitsASecond: NARROW_RATE });
  const usual = [lossy.moqt, lossy.https, ws!, wss!];
  const narrow = [slow.moqt, slow.https, trickle];
  const join = async (url: string) =>
    stack.adopt(await connect(url, { fingerprint }), (client) => client.close());
  const writer = await (await join(lossy.moqt)).publish("soak", "steady", { firstGroup: 0 });
  const watch = async (url: string) => (await join(url)).subscribe("soak", "steady");
  const counts = (await Promise.all(usual.map(watch))).map(countDistinct);

  const cpu = await watchCpu(relay.pid);
  let [due, crowded] = [0, true];
  const published = (async () => {
    while (crowded) due += await publishPaced(writer, { ...PACE, seconds: 1 }).finally(() => sleep(40));
  })();
  await sleep(2000);
  const before = await footprintOf(relay.pid);
  const [{ made, failed }, readings] = await Promise.all([
    crowd({ usual, narrow, fingerprint, seed, time }),
    watchFootprint(relay.pid, Math.ceil(time / 1000)),
  ]);
  crowded = false;
  await published;
  await writer.end();
  const delivered = await Promise.all(counts);
  const figures = [
    ...[...made].sort().map(([kind, value]) => ({ name: `Visits: ${kind}`, value, unit: "" })),
    none("Visits that failed", failed),
    { name: "Steady Objects", value: due, unit: "" },
    ...usual.map((url, index) => whole(`Delivered over ${new URL(url).protocol}//`, delivered[index]! / due)),
    { name: "Relay's share of a core", value: 100 * await cpu(), unit: "%" },
    ...peaks(readings),
  ];
  return { figures, before };
}

/** What the relay still holds of its clients, once that is nothing or it has had the time to let go. */
async function settle(relay: Served, before: Footprint): Promise<Figure[]> {
  for (let second = 0;; second++) {
    const left = await gauges(relay);
    const figures = [
      ...GAUGES.map((name, index) => none(`${name} at the end`, left[index]!)),
      ...leftOver(before, await footprintOf(relay.pid)),
    ];
    if (second === SETTLE_SECONDS || figures.every(({ target }) => target!.met)) return figures;
    await sleep(1000);
  }
}

async function soak(options: Options): Promise<Figure[]> {
  const cache = ["--cache-size", CACHE.size, "--cache-age", `${CACHE.seconds}s`];
  const flags = [
    ...cache,
    "--https",
    "localhost:0",
    "--log-format",
    "json",
    "--workers",
    `${options.workers}`,
    "--engine",
    options.engine,
  ];
  await using relay = await serve(flags, { lifetime: options.time + 300_000 });
  const { figures, before } = await load(relay, options);
  const left = await settle(relay, before);
  const { code, stderr } = await relay.kill("SIGTERM");
  // Every line that is not a log record of a lower level counts as an error, so a panic counts too.
  const errors = stderr.split("\n").filter((line) =>
    line && !/^\{"time":"[^"]+","level":"(info|warning)"/.test(line)
  );
  for (const line of errors) console.error(line);
  return [
    ...figures,
    ...left,
    none("Errors in the log", errors.length),
    none("Exit code after SIGTERM", code),
  ];
}

const command = timedTask("soak")
  .option("--workers <N>", "how many threads the relay has", parseWhole, 1)
  .addOption(
    new Option("--engine <NAME>", "the QUIC that serves the relay's port").choices(ENGINES).default("deno"),
  )
  .parse(Deno.args, { from: "user" });
const options = command.opts<Options>();
const remedy = remedyFor(options.engine);
if (remedy) command.error(`${options.engine} cannot run: ${remedy}`);
console.log(`Soaking for ${options.time / 1000} s on ${options.engine} with seed ${options.seed}`);
for (const { name, value, unit, target } of await soak(options)) {
  const verdict = target ? `${target.met ? "met" : "MISSED"}: ${target.text}` : "";
  console.log(
    `  ${name.padEnd(34)}${value.toFixed(unit ? 1 : 0).padStart(8)} ${unit.padEnd(4)}${verdict}`.trimEnd(),
  );
  if (target?.met === false) Deno.exitCode = 1;
}
