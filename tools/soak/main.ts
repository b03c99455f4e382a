/** `deno task soak [--time 10min] [--seed N] [--workers N]`. It prints its figures, and exits 1 if a target is missed. */

import { setTimeout as sleep } from "node:timers/promises";
import { connect, type TrackReader } from "../../lib/mod.ts";
import { type Figure, quantile, under, whole } from "../bench/benchmark.ts";
import { publishPaced } from "../bench/load.ts";
import { pathTo } from "../bench/path.ts";
import { memory, watchCpu } from "../bench/usage.ts";
import { parseWhole, timedTask } from "../options.ts";
import { serve, type Served } from "../../tests/support/cli.ts";
import { crowd } from "./crowd.ts";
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

/** The peak RSS in each quarter of the run, in MB. Between peaks it falls with each full garbage collection. */
async function watchMemory(relay: Served, seconds: number): Promise<number[]> {
  const quarters: number[][] = [[], [], [], []];
  for (let second = 0; second < seconds; second++) {
    await sleep(1000);
    quarters[Math.floor(4 * second / seconds)]!.push(await memory(relay.pid) / 1e6);
  }
  return quarters.map((samples) => quantile(samples, 1));
}

/** Runs the load, and resolves when every client has gone. */
async function load(relay: Served, { seed, time }: Options): Promise<Figure[]> {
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
  const [{ made, failed }, rss] = await Promise.all([
    crowd({ usual, narrow, fingerprint, seed, time }),
    watchMemory(relay, Math.ceil(time / 1000)),
  ]);
  crowded = false;
  await published;
  await writer.end();
  const delivered = await Promise.all(counts);
  return [
    ...[...made].sort().map(([kind, value]) => ({ name: `Visits: ${kind}`, value, unit: "" })),
    none("Visits that failed", failed),
    { name: "Steady Objects", value: due, unit: "" },
    ...usual.map((url, index) => whole(`Delivered over ${new URL(url).protocol}//`, delivered[index]! / due)),
    { name: "Relay's share of a core", value: 100 * await cpu(), unit: "%" },
    ...rss.map((value, index) => ({ name: `Peak RSS in quarter ${index + 1}`, value, unit: "MB" })),
    under(5, {
      name: "Last peak over the earlier ones",
      value: 100 * (rss[3]! / Math.max(...rss.slice(0, 3)) - 1),
      unit: "%",
    }),
  ];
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
  ];
  await using relay = await serve(flags, { lifetime: options.time + 300_000 });
  const figures = await load(relay, options);
  let left = await gauges(relay);
  for (let second = 0; second < SETTLE_SECONDS && left.some((value) => value !== 0); second++) {
    await sleep(1000);
    left = await gauges(relay);
  }
  const { code, stderr } = await relay.kill("SIGTERM");
  // Every line that is not a log record of a lower level counts as an error, so a panic counts too.
  const errors = stderr.split("\n").filter((line) =>
    line && !/^\{"time":"[^"]+","level":"(info|warning)"/.test(line)
  );
  for (const line of errors) console.error(line);
  return [
    ...figures,
    ...GAUGES.map((name, index) => none(`${name} at the end`, left[index]!)),
    none("Errors in the log", errors.length),
    none("Exit code after SIGTERM", code),
  ];
}

const options = timedTask("soak")
  .option("--workers <N>", "how many threads the relay has", parseWhole, 1)
  .parse(Deno.args, { from: "user" }).opts<Options>();
console.log(`Soaking for ${options.time / 1000} s with seed ${options.seed}`);
for (const { name, value, unit, target } of await soak(options)) {
  const verdict = target ? `${target.met ? "met" : "MISSED"}: ${target.text}` : "";
  console.log(
    `  ${name.padEnd(34)}${value.toFixed(unit ? 1 : 0).padStart(8)} ${unit.padEnd(4)}${verdict}`.trimEnd(),
  );
  if (target?.met === false) Deno.exitCode = 1;
}
