/** What it costs to spread a relay over threads. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../lib/mod.ts";
import { atMost, type Benchmark, median, quantile, under, whole } from "./benchmark.ts";
import { sluice } from "./contenders.ts";
import { latenciesOf, publishPaced } from "./load.ts";
import { connectToThread } from "./placement.ts";
import { CPU, ratio, ROUND_SETTINGS, runRounds, summarize } from "./rounds.ts";
import { stage } from "./stage.ts";
import { watchThreads } from "./usage.ts";
import { VIDEO_FANOUT } from "./versus.ts";

/** The track of `video`. */
const PACE = { bitsASecond: 60 * 4000 * 8, objectsASecond: 60 };

/** How many tracks are passed on at once. They are enough to measure, and too few to share a message. */
const TRACKS = 4;

const SECONDS = { warmUp: 5, latency: 8, round: 3 };
const ROUNDS = 3;

export const workers: Benchmark = {
  description: "the load of video on two workers and on one, with the whole relay on one core",
  takes: ROUND_SETTINGS,
  async run(settings) {
    const pair = [
      { ...sluice("--workers", "2"), name: "two workers" },
      { ...sluice(), name: "one worker" },
    ] as const;
    const runs = await runRounds(pair, VIDEO_FANOUT, settings);
    // The two busiest threads are the workers. The others are mostly V8's, which collect garbage and compile.
    const shares = runs.get(pair[0])!.map(({ threads: [first, second] }) => 100 * first / (first + second));
    return [
      ...summarize(runs),
      atMost(1.1, ratio(runs, pair, CPU)),
      atMost(60, median("The busier worker's share of both", shares, "%")),
    ];
  },
};

/** Tracks that all of `viewers` subscribe to. `end` gives the latencies of all that those got. */
async function broadcast(names: string[], { source, viewers }: { source: Client; viewers: Client[] }) {
  const writers = await Promise.all(names.map((name) => source.publish("bench", name)));
  const readings: Promise<number[]>[] = [];
  for (const viewer of viewers) {
    for (const name of names) readings.push(latenciesOf(await viewer.subscribe("bench", name)));
  }
  let due = 0;
  return {
    /** The tracks' Objects take turns, so that none waits for another. */
    play: (seconds: number) =>
      Promise.all(writers.map(async (writer, index) => {
        await sleep(index * 1000 / PACE.objectsASecond / writers.length);
        const count = await publishPaced(writer, { ...PACE, seconds });
        due += count * viewers.length;
      })),
    async end() {
      await Promise.all(writers.map((writer) => writer.end()));
      const latencies = (await Promise.all(readings)).flat();
      return { latencies, delivered: latencies.length / due };
    },
  };
}

/** A relay of two workers, with a publisher, a viewer on the publisher's thread and a viewer on the other. */
async function twoThreads(stack: AsyncDisposableStack) {
  const { pid, moqt, http, fingerprint } = (await stage(stack, ["--workers", "2"])).relay;
  const join = async (wanted: (thread: number) => boolean) =>
    stack.adopt(await connectToThread(moqt, { http, fingerprint, wanted }), ({ client }) => client.close());
  const { client: source, thread: home } = await join(() => true);
  const [near, far] = [await join((thread) => thread === home), await join((thread) => thread !== home)];
  return { pid, source, near: near.client, far: far.client };
}

/** Each thread's CPU time for one Object, in microseconds and busiest first, while `tracks` play. */
async function costs(pid: number, tracks): Promise<Map<string, number>> {
  const times = watchThreads(pid);
  await tracks.play(SECONDS.round);
  const objects = TRACKS * PACE.objectsASecond * SECONDS.round;
  return new Map([...times()].map(([thread, ms]) => [thread, 1000 * ms / objects]));
}

export const crossing: Benchmark = {
  description: "tracks of 60 x 4 kB a second, to a viewer on the publisher's thread and to one on another",
  async run() {
    await using stack = new AsyncDisposableStack();
    const { pid, source, near, far } = await twoThreads(stack);
    const names = (prefix: string) => Array.from({ length: TRACKS }, (_, index) => `${prefix}${index}`);
    const kept = await broadcast(names("kept"), { source, viewers: [near] });
    const passed = await broadcast(names("passed"), { source, viewers: [near, far] });
    await Promise.all([kept.play(SECONDS.warmUp), passed.play(SECONDS.warmUp)]);

    const [serving, passing, taking] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      const [[home, alone]] = await costs(pid, kept);
      const both = await costs(pid, passed);
      serving.push(alone);
      passing.push(both.get(home) - alone);
      taking.push([...both].find(([thread]) => thread !== home)[1]);
    }

    const direct = await broadcast(["direct"], { source, viewers: [near] });
    const crossed = await broadcast(["crossed"], { source, viewers: [far] });
    await Promise.all([
      direct.play(SECONDS.latency),
      sleep(500 / PACE.objectsASecond).then(() => crossed.play(SECONDS.latency)),
    ]);
    const results = await Promise.all([direct, crossed, kept, passed].map(({ end }) => end()));
    const [within, across] = results.map(({ latencies }) => quantile(latencies, 0.5));
    return [
      whole("Objects delivered", Math.min(...results.map(({ delivered }) => delivered))),
      { name: "Median latency, one thread", value: within, unit: "ms" },
      under(0.5, { name: "Added by crossing threads", value: across - within, unit: "ms" }),
      median("An Object from its publisher to one viewer", serving, "µs"),
      median("Passing it on to another thread", passing, "µs"),
      median("From there to one viewer", taking, "µs"),
    ];
  },
};
