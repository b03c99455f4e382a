/** `deno task bench [NAME...]` runs the named benchmarks, or all. It exits 1 if a target is missed. */

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { abuse } from "./abuse/mod.ts";
import type { Benchmark } from "./benchmark.ts";
import { controllers, fastLink, slowLink, slowLinkNoReceipts, slowLinkQuic } from "./congestion.ts";
import { events } from "./events.ts";
import { fanout } from "./fanout.ts";
import { history } from "./history.ts";
import { remedyFor } from "./lineup.ts";
import { hop, originOutput, twoNodes } from "./links.ts";
import { audioMemory, idle, largeMemory, videoMemory } from "./memory.ts";
import { messages } from "./messages.ts";
import { player } from "./player.ts";
import { overload, scale } from "./scale.ts";
import { CONTENDER_IDS, parseContenders, parseRounds, parseSeconds, type Settings } from "./settings.ts";
import { shaping } from "./shaping.ts";
import { standby } from "./standby.ts";
import { stalled } from "./stalled.ts";
import { storm } from "./storm.ts";
import { tracks } from "./tracks.ts";
import { audio, meetings, video } from "./versus.ts";
import { slowLinkWebSocket, websocket } from "./websocket.ts";
import { crossing, workers } from "./workers.ts";

const BENCHMARKS = new Map<string, Benchmark>(Object.entries({
  fanout,
  shaping,
  "slow-link": slowLink,
  "slow-link-quic": slowLinkQuic,
  "slow-link-no-receipts": slowLinkNoReceipts,
  "slow-link-websocket": slowLinkWebSocket,
  controllers,
  "fast-link": fastLink,
  stalled,
  standby,
  history,
  video,
  events,
  audio,
  meetings,
  websocket,
  workers,
  crossing,
  idle,
  memory: videoMemory,
  "large-memory": largeMemory,
  "audio-memory": audioMemory,
  scale,
  storm,
  overload,
  hop,
  "origin-output": originOutput,
  "two-nodes": twoNodes,
  tracks,
  messages,
  ...player,
  ...abuse,
}));

/** Further names for benchmarks, and for sets of them. */
const ALIASES = new Map([
  ["few-meetings", ["meetings"]],
  ["abuse", Object.keys(abuse)],
  ["player", Object.keys(player)],
  ["engines", ["video", "audio", "meetings", "memory", "storm", "slow-link", "slow-link-no-receipts"]],
]);

const command = new Command("deno task bench")
  .argument("[NAME...]", "the benchmarks to run, by default all")
  .option("--against <DIR>", "compare this checkout with the checkout of Sluice in DIR")
  .option("--contenders <LIST>", `run only these of ${CONTENDER_IDS.join(", ")}`, parseContenders)
  .option("--rounds <N>", "how many times each contender runs", parseRounds)
  .option("--warmup <TIME>", "how long each run goes before it is measured, such as 4s", parseSeconds)
  .option("--time <TIME>", "how long each run is measured, such as 8s", parseSeconds)
  .exitOverride(({ exitCode }) => Deno.exit(exitCode && 2))
  .parse(Deno.args, { from: "user" });

const { against, ...settings } = command.opts<Settings & { against?: string }>();
if (against !== undefined && settings.contenders) command.error("--against leaves no --contenders to choose");
for (const id of settings.contenders ?? []) {
  const remedy = remedyFor(id);
  if (remedy) command.error(`${id} cannot run: ${remedy}`);
}

// `deno task` runs in the project's root, and INIT_CWD is the folder where the user typed the command.
const checkout = against === undefined ? undefined : resolve(Deno.env.get("INIT_CWD") ?? ".", against);
if (checkout !== undefined && !["main.ts", "deno.json"].every((file) => existsSync(join(checkout, file)))) {
  command.error(`${checkout} is not a checkout of Sluice: it needs main.ts and deno.json`);
}

const choices = [...BENCHMARKS.keys()].filter((name) =>
  checkout === undefined || BENCHMARKS.get(name)!.against
);
const usual = choices.filter((name) => checkout === undefined || !(name in abuse));
const names = new Set(
  command.args.length > 0 ? command.args.flatMap((name) => ALIASES.get(name) ?? name) : usual,
);
const unknown = [...names].find((name) => !choices.includes(name));
if (unknown !== undefined) {
  const kind = checkout === undefined ? "benchmark" : "benchmark that takes --against";
  command.error(`no ${kind} is named ${unknown}: choose from ${choices.join(", ")}`);
}

for (const name of names) {
  const benchmark = BENCHMARKS.get(name)!;
  console.log(`${name}: ${benchmark.description}`);
  const unheeded = Object.keys(settings).filter((key) => !benchmark.takes?.includes(key as keyof Settings));
  if (unheeded.length > 0) console.log(`  This benchmark ignores --${unheeded.join(" and --")}.`);
  const figures =
    await (checkout === undefined ? benchmark.run(settings) : benchmark.against!(checkout, settings));
  for (const { name, value, unit, spread, target, note = "" } of figures) {
    const verdict = target ? `${target.met ? "met" : "MISSED"}: ${target.text}` : note;
    const shown = (number: number) => number.toFixed(Math.abs(number) < 10 ? 2 : 1);
    const range = spread ? `(${spread.map(shown).join(" to ")}) ` : "";
    console.log(
      `  ${name.padEnd(48)}${shown(value).padStart(8)} ${unit.padEnd(7)}${range}${verdict}`.trimEnd(),
    );
    if (target?.met === false) Deno.exitCode = 1;
  }
}
