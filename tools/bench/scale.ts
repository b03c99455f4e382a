/** How Sluice's costs grow, and what it does when there is too much to do. */

import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../lib/mod.ts";
import { type Benchmark, failedRuns, type Figure, over, quantile, under, whole } from "./benchmark.ts";
import { load, pinToLoadCore, sluice, spin, start, trial } from "./contenders.ts";
import { cpuSeconds } from "./usage.ts";

const SIZES = [100, 1000];
const ROUNDS = 3;
const ROOMY = sluice(
  "--max-sessions-per-address",
  "10000",
  "--max-request-rate",
  "1000000",
  "--max-requests",
  "3000",
  "--max-streams",
  "3500",
);
const SLOW = ["--size", "160B", "--rate", "10", "--group", "20", "--warmup", "8s", "--duration", "8s"];

/** The cost at both sizes, as the median of alternating runs, and how much it grew. */
async function growth(what: string, measure: (size: number) => Promise<number>): Promise<Figure[]> {
  const costs = SIZES.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, size] of SIZES.entries()) costs[index].push(await measure(size));
  }
  const failed = costs.flat().filter(Number.isNaN).length;
  const [small, large] = costs.map((each) => quantile(each.filter(Number.isFinite), 0.5));
  return [
    { name: `${what}: 100`, value: small * 1e6, unit: "µs" },
    { name: `${what}: 1,000`, value: large * 1e6, unit: "µs" },
    under(20, { name: "Growth", value: 100 * (large / small - 1), unit: "%" }),
    ...failedRuns("FAILED runs", failed),
  ];
}

async function deliveryCost(flags: string[]): Promise<number> {
  const { cpu, seconds, objects } = await trial(ROOMY, [...SLOW, ...flags]);
  return objects.share >= 0.999 ? cpu * seconds / objects.delivered : NaN;
}

/** The relay's CPU time for one `act`, beside as many subscribers, tracks and namespaces as `size`. */
async function actCost(size: number, act): Promise<number> {
  await using stack = new AsyncDisposableStack();
  await pinToLoadCore(stack);
  const relay = await start(stack, ROOMY);
  const join = async () => stack.adopt(await connect(relay.url, relay), (client) => client.close());
  const [publisher, actor] = [await join(), await join()];
  (await join()).namespaces("new");
  for (let index = 0; index < size; index++) {
    await Promise.all([publisher.publish(`old/${index}`, "track"), publisher.announce(`old/${index}`)]);
    await (await join()).subscribe("old/0", "track");
  }
  const busy = async (work: () => Promise<unknown>) => {
    const [before, began] = [await cpuSeconds(relay.pid), performance.now()];
    await work();
    return [await cpuSeconds(relay.pid) - before, performance.now() - began];
  };
  const acts = 5000;
  const repeat = async () => {
    for (let index = 0; index < acts; index++) await act(actor, index);
  };
  await repeat();
  const [used, took] = await busy(repeat);
  // Keeping the other sessions alive is no part of the act.
  const [idle, rested] = await busy(() => sleep(4000));
  return (used - idle * took / rested) / acts;
}

export const scale: Benchmark = {
  description: "the relay's CPU time for one delivery, join and announcement, among 100 and among 1,000",
  run: async () => [
    ...await growth("A delivery, by subscribers", (size) => deliveryCost(["--subscribers", `${size}`])),
    ...await growth(
      "A delivery, by tracks",
      (size) => deliveryCost(["--publishers", `${size}`, "--subscribers", `${size}`, "--rate", "4"]),
    ),
    ...await growth(
      "A join and its end",
      (size) => actCost(size, async (client) => (await client.subscribe("old/0", "track")).cancel()),
    ),
    ...await growth(
      "An announcement and its end",
      (size) => actCost(size, async (client, index) => (await client.announce(`new/${index}`))()),
    ),
  ],
};

export const overload: Benchmark = {
  description:
    "400 Mbit/s through a relay that is left an eighth of its core, and then 20 Mbit/s with all of it",
  async run() {
    await using stack = new AsyncDisposableStack();
    const relay = await start(stack, sluice());
    const [, http] = await relay.stdout.until(/(http:\S+)/);
    const heavy = await (async () => {
      await using rivals = new AsyncDisposableStack();
      for (let count = 0; count < 7; count++) rivals.use(spin());
      return await load(relay, ["--subscribers", "200", "--warmup", "2s", "--duration", "30s"]);
    })();
    const light = await load(relay, ["--subscribers", "10", "--warmup", "1s", "--duration", "5s"]);
    const metrics = await (await fetch(`${http}/metrics`)).text();
    const shed = metrics.matchAll(/^sluice_shape_dropped_objects_total\S+ (\d+)/gm).reduce(
      (sum, [, count]) => sum + Number(count),
      0,
    );
    return [
      { name: "Overloaded: delivered", value: 100 * heavy.objects.share, unit: "%" },
      whole("Overloaded: subscriptions kept", heavy.subscriptions.surviving / heavy.subscriptions.planned),
      over(0, { name: "Overloaded: Objects shed", value: shed, unit: "" }),
      { name: "Overloaded: median latency", value: heavy.latency.p50, unit: "ms" },
      { name: "Overloaded: peak RSS", value: heavy.peak / 1e6, unit: "MB" },
      whole("Afterwards: delivered", light.objects.share),
      under(10, { name: "Afterwards: median latency", value: light.latency.p50, unit: "ms" }),
    ];
  },
};
