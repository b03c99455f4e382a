/** What the relay holds as the kernel sees it, which includes all that a native library leaks. */

import { setTimeout as sleep } from "node:timers/promises";
import { atMost, type Figure, under } from "../bench/benchmark.ts";
import { descriptors, memory, threadCount } from "../bench/usage.ts";

/** One reading of a process. */
export interface Footprint {
  /** In MB. */
  readonly rss: number;
  readonly descriptors: number;
  readonly threads: number;
}

export async function footprintOf(pid: number): Promise<Footprint> {
  return { rss: await memory(pid) / 1e6, descriptors: descriptors(pid), threads: await threadCount(pid) };
}

/** Takes a reading each second. */
export async function watchFootprint(pid: number, seconds: number): Promise<Footprint[]> {
  const readings = [];
  while (readings.length < seconds) {
    await sleep(1000);
    readings.push(await footprintOf(pid));
  }
  return readings;
}

/** The peaks under load. RSS is judged by its peak in each quarter, since it falls with each full garbage collection. */
export function peaks(readings: readonly Footprint[]): Figure[] {
  const most = (key: keyof Footprint, some = readings) =>
    some.reduce((peak, each) => Math.max(peak, each[key]), 0);
  const rss = [0, 1, 2, 3].map((quarter) =>
    most("rss", readings.filter((_, index) => Math.floor(4 * index / readings.length) === quarter))
  );
  return [
    ...rss.map((value, index) => ({ name: `Peak RSS in quarter ${index + 1}`, value, unit: "MB" })),
    under(5, {
      name: "Last peak over the earlier ones",
      value: 100 * (rss[3]! / Math.max(...rss.slice(0, 3)) - 1),
      unit: "%",
    }),
    { name: "Most file descriptors", value: most("descriptors"), unit: "" },
    { name: "Most threads", value: most("threads"), unit: "" },
  ];
}

/** Once every client has gone, the relay may hold no more descriptors and threads than before the first visit. */
export function leftOver(before: Footprint, after: Footprint): Figure[] {
  return [
    atMost(before.descriptors, { name: "File descriptors at the end", value: after.descriptors, unit: "" }),
    atMost(before.threads, { name: "Threads at the end", value: after.threads, unit: "" }),
  ];
}
