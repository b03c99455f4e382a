/** `deno task bench [NAME...]` runs the named benchmarks, or all. It exits 1 if a target is missed. */

import type { Benchmark } from "./benchmark.ts";
import { controllers, fastLink, slowLink, slowLinkQuic } from "./congestion.ts";
import { fanout } from "./fanout.ts";
import { firstFrame } from "./first_frame.ts";
import { history } from "./history.ts";
import { hop, originOutput, twoNodes } from "./links.ts";
import { overload, scale, storm } from "./scale.ts";
import { shaping } from "./shaping.ts";
import { stalled } from "./stalled.ts";
import { audio, fewMeetings, meetings, memoryPerSubscriber, video } from "./versus.ts";

const BENCHMARKS = new Map<string, Benchmark>(Object.entries({
  fanout,
  shaping,
  "slow-link": slowLink,
  "slow-link-quic": slowLinkQuic,
  controllers,
  "fast-link": fastLink,
  stalled,
  history,
  "first-frame": firstFrame,
  video,
  audio,
  meetings,
  "few-meetings": fewMeetings,
  memory: memoryPerSubscriber,
  scale,
  storm,
  overload,
  hop,
  "origin-output": originOutput,
  "two-nodes": twoNodes,
}));

const names = Deno.args.length > 0 ? Deno.args : [...BENCHMARKS.keys()];
const unknown = names.find((name) => !BENCHMARKS.has(name));
if (unknown !== undefined) {
  console.error(`no benchmark is named ${unknown}: choose from ${[...BENCHMARKS.keys()].join(", ")}`);
  Deno.exit(2);
}

for (const name of names) {
  const benchmark = BENCHMARKS.get(name)!;
  console.log(`${name}: ${benchmark.description}`);
  for (const { name, value, unit, spread, target } of await benchmark.run()) {
    const verdict = target ? `${target.met ? "met" : "MISSED"}: ${target.text}` : "";
    const shown = (number: number) => number.toFixed(Math.abs(number) < 10 ? 2 : 1);
    const range = spread ? `(${spread.map(shown).join(" to ")}) ` : "";
    console.log(
      `  ${name.padEnd(40)}${shown(value).padStart(8)} ${unit.padEnd(7)}${range}${verdict}`.trimEnd(),
    );
    if (target?.met === false) Deno.exitCode = 1;
  }
}
