/** What links between relays cost. */

import { setTimeout as sleep } from "node:timers/promises";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { folderWith } from "../../tests/support/folder.ts";
import { scrape, total } from "../../tests/support/metrics.ts";
import { startRedis } from "../../tests/support/redis.ts";
import { type Benchmark, type Figure, quantile, under, whole } from "./benchmark.ts";
import { latenciesOf, type Pace, publishPaced } from "./load.ts";
import { type Stage, stage } from "./stage.ts";
import { watchCpu } from "./usage.ts";

const PACE: Pace = { bitsASecond: 2e6, objectsASecond: 30, seconds: 20 };

const BRIEF: Pace = { ...PACE, seconds: 10 };

/** An origin with these flags, and an edge of it. */
async function originAndEdge(stack: AsyncDisposableStack, flags: string[] = []): Promise<[Stage, Stage]> {
  const { cert, key } = await selfSignedCertificate();
  const { at } = stack.use(folderWith({ cert, key }));
  const origin = await stage(stack, ["--cert", at("cert"), "--key", at("key"), ...flags]);
  return [origin, await stage(stack, ["--upstream", origin.relay.moqt, "--ca", at("cert")])];
}

/** A track with one subscriber for each of `viewers`. `end` gives the latencies of all that they got. */
async function broadcast(name: string, { source, viewers }: { source: Stage; viewers: Stage[] }) {
  const writer = await (await source.join()).publish("bench", name);
  const readings: Promise<number[]>[] = [];
  for (const at of viewers) readings.push(latenciesOf(await (await at.join()).subscribe("bench", name)));
  let due = 0;
  return {
    play: async (pace: Pace) => void (due += await publishPaced(writer, pace) * viewers.length),
    async end() {
      await writer.end();
      const latencies = (await Promise.all(readings)).flat();
      return { latencies, delivered: latencies.length / due };
    },
  };
}

/** The latency that a second relay adds. */
export const hop: Benchmark = {
  description: "2 Mbit/s for 20 s to a subscriber at the publisher's relay, at an edge and at another node",
  async run() {
    await using stack = new AsyncDisposableStack();
    const flags = ["--cluster", stack.use(await startRedis()).url];
    const [source, edge] = await originAndEdge(stack, flags);
    const places = [source, edge, await stage(stack, flags)];
    const tracks = await Promise.all(
      places.map((at, index) => broadcast(`${index}`, { source, viewers: [at] })),
    );
    const results = await Promise.all(tracks.map(async ({ play, end }, index) => {
      // The tracks' Objects take turns, so that all see the same machine load and none waits for another.
      await sleep(index * 1000 / PACE.objectsASecond / tracks.length);
      await play(PACE);
      return await end();
    }));
    const [direct, byEdge, byNode] = results.map(({ latencies }) => quantile(latencies, 0.5));
    return [
      whole("Objects delivered", Math.min(...results.map(({ delivered }) => delivered))),
      { name: "Median latency, one relay", value: direct!, unit: "ms" },
      under(2, { name: "Added by an edge", value: byEdge! - direct!, unit: "ms" }),
      under(2, { name: "Added by another node", value: byNode! - direct!, unit: "ms" }),
    ];
  },
};

/** What an edge's audience costs its origin. */
export const originOutput: Benchmark = {
  description: "2 Mbit/s for 10 s through an edge with 1 subscriber, and then with 100",
  async run() {
    await using stack = new AsyncDisposableStack();
    const [source, edge] = await originAndEdge(stack);
    const sent = async () => total(await scrape(source.relay.http), "sluice_sent_bytes_total");
    const measure = async (audience: number) => {
      const before = await sent();
      const { play, end } = await broadcast(`${audience}`, { source, viewers: Array(audience).fill(edge) });
      await play(BRIEF);
      return { ...await end(), bytes: await sent() - before };
    };
    const [few, many] = [await measure(1), await measure(100)];
    return [
      whole("Objects delivered", Math.min(few.delivered, many.delivered)),
      { name: "Origin's output, 1 subscriber", value: few.bytes / 1e3, unit: "kB" },
      { name: "Origin's output, 100 subscribers", value: many.bytes / 1e3, unit: "kB" },
      under(1, { name: "Growth", value: 100 * (many.bytes / few.bytes - 1), unit: "%" }),
    ];
  },
};

/** Each process's share of a core while 200 subscribers are spread over `count` relays. Redis comes last. */
async function spreadOver(count: number): Promise<{ shares: number[]; delivered: number }> {
  await using stack = new AsyncDisposableStack();
  const redis = count > 1 ? stack.use(await startRedis()) : undefined;
  const nodes: Stage[] = [];
  while (nodes.length < count) nodes.push(await stage(stack, redis ? ["--cluster", redis.url] : []));
  const viewers = Array.from({ length: 200 }, (_, index) => nodes[index % count]!);
  const { play, end } = await broadcast("video", { source: nodes[0]!, viewers });
  // The warm-up leaves out JIT compilation, which is negligible for a relay that runs for days.
  await play(BRIEF);
  const processes = [...nodes.map(({ relay }) => relay), redis ?? []].flat();
  const meters = await Promise.all(processes.map(({ pid }) => watchCpu(pid)));
  await play(BRIEF);
  return { shares: await Promise.all(meters.map((read) => read())), ...await end() };
}

/** What it costs to split an audience. A shared machine's speed drifts, so the two loads take turns. */
export const twoNodes: Benchmark = {
  description: "2 Mbit/s to 200 subscribers on one relay, and then to 100 on each of two nodes, three times",
  async run() {
    const rounds: { delivered: number; shares: number[] }[] = [];
    while (rounds.length < 3) {
      const [one, two] = [await spreadOver(1), await spreadOver(2)];
      const ratio = two.shares.reduce((sum, share) => sum + share) / one.shares[0]!;
      rounds.push({
        delivered: Math.min(one.delivered, two.delivered),
        shares: [...one.shares, ...two.shares, ratio],
      });
    }
    const median = (name: string, column: number): Figure => {
      const runs = rounds.map(({ shares }) => 100 * shares[column]!);
      return { name, value: quantile(runs, 0.5), unit: "%", spread: [Math.min(...runs), Math.max(...runs)] };
    };
    return [
      whole("Objects delivered", Math.min(...rounds.map(({ delivered }) => delivered))),
      median("One relay's share of a core", 0),
      median("The publisher's node's", 1),
      median("The other node's", 2),
      median("Redis's", 3),
      under(115, median("All three against one relay", 4)),
    ];
  },
};
