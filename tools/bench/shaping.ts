/** How exactly a profile's buckets and weights are met, and what waiting costs. */

import { setTimeout as sleep } from "node:timers/promises";
import { type Benchmark, type Figure, under } from "./benchmark.ts";
import { type Stage, stage } from "./stage.ts";
import { watchCpu } from "./usage.ts";
import { quicViewer } from "./viewers.ts";

const BITS_A_SECOND = 4e6;
const MEASURED_MS = 10_000;
const STARVED_STREAMS = 500;

/** Each track has enough waiting to use the whole bucket for the whole time. */
const TRACK_BYTES = 7e6;

const TRACKS = [{ name: "small", weight: 3, size: 1000 }, { name: "large", weight: 1, size: 20_000 }];

async function shaped(stack: AsyncDisposableStack, rate: string): Promise<Stage> {
  const file = stack.adopt(await Deno.makeTempFile({ suffix: ".toml" }), (file) => Deno.remove(file));
  const classes = TRACKS.map(({ name, weight }) =>
    `[[class]]\nname = "${name}"\nbucket = "link"\nweight = ${weight}\nmatch = { track = "${name}" }\n`
  );
  await Deno.writeTextFile(
    file,
    `discipline = "weighted"\n[queue]\noverflow = "reliable"\n` +
      `[[bucket]]\nname = "link"\nrate = "${rate}"\nburst = "32KiB"\n${classes.join("")}`,
  );
  return await stage(stack, ["--profile", file]);
}

async function accuracy(): Promise<Figure[]> {
  await using stack = new AsyncDisposableStack();
  const venue = await shaped(stack, `${BITS_A_SECOND / 1e6}Mbit/s`);
  const publisher = await venue.join();
  const writers = await Promise.all(TRACKS.map(({ name }) => publisher.publish("bench", name)));
  const arrivalsOf = await quicViewer(stack, { stage: venue, tracks: TRACKS.map(({ name }) => name) });
  for (const [index, { size }] of TRACKS.entries()) {
    for (let bytes = 0; bytes < TRACK_BYTES; bytes += size) writers[index]!.write(new Uint8Array(size));
  }
  // The burst is left out.
  const from = performance.now() + 1500;
  await sleep(1500 + MEASURED_MS + 100);
  const [small = 0, large = 0] = await Promise.all(
    TRACKS.map(async ({ name, size }) =>
      size * (await arrivalsOf(name)).filter(([, at]) => at >= from && at < from + MEASURED_MS).length
    ),
  );
  const error = (ratio: number) => 100 * Math.abs(ratio - 1);
  const rate = (small + large) * 8000 / MEASURED_MS;
  return [
    under(2, { name: "Error in the rate", value: error(rate / BITS_A_SECOND), unit: "%" }),
    under(5, { name: "Error in the 3:1 share", value: error(small / large / 3), unit: "%" }),
  ];
}

async function starvation(): Promise<Figure[]> {
  await using stack = new AsyncDisposableStack();
  const venue = await shaped(stack, "1kbit/s");
  const writer = await (await venue.join()).publish("bench", "large");
  await quicViewer(stack, { stage: venue, tracks: ["large"] });
  const measure = async () => {
    await sleep(3000);
    const cpu = await watchCpu(venue.relay.pid);
    await sleep(MEASURED_MS);
    return 100 * await cpu();
  };
  const idle = await measure();
  for (let subgroup = 0; subgroup < STARVED_STREAMS; subgroup++) {
    writer.write(new Uint8Array(20_000), { subgroup });
  }
  return [
    { name: "CPU, idle", value: idle, unit: "%" },
    under(Math.round(10 * idle + 10) / 10, {
      name: `CPU, ${STARVED_STREAMS} starved streams`,
      value: await measure(),
      unit: "%",
    }),
  ];
}

/** The Scheduler on real timers. */
export const shaping: Benchmark = {
  description: "a 4 Mbit/s bucket shared 3:1 by 1 kB and 20 kB Objects for 10 s, and then starved streams",
  run: async () => [...await accuracy(), ...await starvation()],
};
