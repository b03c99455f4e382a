import process from "node:process";
import type { Command } from "commander";
import { MIN_OBJECT_SIZE, type Plan, type Report, Run } from "../../bench/mod.ts";
import { systemClock } from "../../clock.ts";
import { escapeControls } from "../../escape.ts";
import { DEFAULT_LIMITS } from "../../limits.ts";
import { parseSize, parseTime } from "../../units.ts";
import { clientCommand, type ClientFlags, dialler } from "../client/client_command.ts";
import { startLogging } from "../logging.ts";
import { say } from "../report.ts";
import { watchSignals } from "../signals.ts";
import { StatusLine } from "../client/status_line.ts";
import { parserOf, UsageError } from "../usage.ts";
import { atLeast, parseCount, parsePrefix } from "../values.ts";

interface BenchFlags extends ClientFlags {
  readonly publishers: number;
  readonly subscribers?: number;
  readonly room: number;
  readonly size: number;
  readonly rate: number;
  readonly group?: number;
  readonly audio?: boolean;
  readonly namespace?: string;
  readonly warmup: number;
  readonly duration: number;
  readonly json?: boolean;
}

/** Opus at 64 kbit/s, in frames of 20 ms. */
const AUDIO = { name: "audio", size: 160, rate: 50, group: 50, priority: 64 } as const;

/** Each session takes a socket, and there are no more ports than this. */
const MAX_SESSIONS = 60_000;

/** A room's subscriptions grow with the square of its size. */
const MAX_ROOM_PAIRS = 1_000_000;

const MAX_RATE = 100_000;

/** `sluice bench`. */
export function benchCommand(): Command {
  const command = clientCommand("bench").description("drive load through any relay, and report what arrived");
  const option = (spec: string, help: string, [parse, usual]: [(text: string) => unknown, string?]) => {
    const flag = command.createOption(spec, help);
    command.addOption(flag.argParser(parserOf(flag.long!, parse)).default(usual && parse(usual), usual));
  };
  option("--publishers <N>", "sessions that publish", [parseCount, "1"]);
  option(
    "--subscribers <N>",
    "sessions that subscribe, shared among the publishers (default: 10, or 0 with --room)",
    [
      (text) => text.trim() === "0" ? 0 : parseCount(text),
    ],
  );
  option("--room <N>", "publishers form rooms of N and subscribe to each other", [parseCount, "1"]);
  option("--size <SIZE>", "size of an Object", [atLeast(`${MIN_OBJECT_SIZE}B`, parseSize), "4kB"]);
  option("--rate <N>", "Objects a second on each track", [parseCount, "60"]);
  option("--group <N>", "Objects in a Group (default: those of one second)", [parseCount]);
  command.option("--audio", "each publisher also sends 50 Objects of 160 B a second");
  option("--namespace <PREFIX>", "where to publish (default: bench/ and a random field)", [parsePrefix]);
  option("--warmup <TIME>", "how long the load runs before it counts", [parseTime, "2s"]);
  option("--duration <TIME>", "how long it counts", [atLeast("100ms", parseTime), "10s"]);
  return command.option("--json", "print the report as JSON").action(bench);
}

async function bench(url: URL, flags: BenchFlags): Promise<void> {
  const plan = planOf(flags);
  startLogging("warning");
  const dial = await dialler({ ...flags, live: true });
  const { signal } = watchSignals();
  const status = new StatusLine();
  const run = new Run(plan, {
    clock: systemClock,
    signal,
    connect: () => dial(url, signal),
    cpu: () => (process.cpuUsage().user + process.cpuUsage().system) / 1000,
    onPhase: (phase) => Deno.stderr.isTerminal() || say(phase),
  });
  const { planned } = run;
  if (planned === 0) {
    throw new UsageError("nobody would subscribe: give --subscribers, or --room and as many --publishers");
  }
  status.show(() =>
    `${run.phase}: ${run.subscriptions} of ${planned} subscriptions, ${run.delivered} Objects delivered`
  );
  const report = await run.execute().finally(() => status.end());
  console.log("%s", flags.json ? JSON.stringify(report) : tableOf(report));
  if (report.objects.delivered === 0 && !signal.aborted) throw new Error("no Object was delivered");
}

function planOf(flags: BenchFlags): Plan {
  const { publishers, room, subscribers = room > 1 ? 0 : 10, size, rate, group = rate, warmup, duration } =
    flags;
  if (publishers + subscribers > MAX_SESSIONS) {
    throw new UsageError(`one run can have ${MAX_SESSIONS} sessions`);
  }
  if (publishers * (Math.min(room, publishers) - 1) > MAX_ROOM_PAIRS) {
    throw new UsageError(`--room: --publishers times their roommates may be at most ${MAX_ROOM_PAIRS}`);
  }
  if (size > DEFAULT_LIMITS.objectSize) {
    throw new UsageError(`--size: it may be at most ${DEFAULT_LIMITS.objectSize / 2 ** 20}MiB`);
  }
  if (rate > MAX_RATE) throw new UsageError(`--rate: it may be at most ${MAX_RATE}`);
  const namespace = flags.namespace || `bench/${crypto.randomUUID().slice(0, 8)}`;
  const tracks = [{ name: "video", size, rate, group }, ...flags.audio ? [AUDIO] : []];
  return { namespace, publishers, subscribers, room, tracks, warmup, duration };
}

function tableOf(
  { draft, seconds, objects, subscriptions, bitsPerSecond, latency, generator, failures }: Report,
): string {
  const ms = (time: number | null) => time === null ? "none" : `${time} ms`;
  // Rounded down, so that a loss never shows as 100%.
  const percent = (share: number) => `${Math.floor(share * 1e5) / 1e3}%`;
  const rows = [
    ["Measured", `${seconds.toFixed(1)} s at draft ${draft}`],
    ["Delivered", `${percent(objects.share)} (${objects.delivered} of ${objects.due} Objects)`],
    ["Subscriptions", `${subscriptions.surviving} of ${subscriptions.planned} survived`],
    ["Throughput", `${(bitsPerSecond / 1e6).toFixed(2)} Mbit/s of payload`],
    [
      "Latency",
      `median ${ms(latency.p50)}, 90% ${ms(latency.p90)}, 99% ${ms(latency.p99)}, most ${ms(latency.max)}`,
    ],
    [
      "Generator",
      `${Math.round(generator.cpu * 100)}% of a core, writing up to ${
        ms(generator.late)
      } late nine times in ten`,
    ],
    ...Object.entries(failures).map((
      [cause, count],
    ) => ["Failed", `${count} times: ${escapeControls(cause)}`]),
  ].map(([name, value]) => name!.padEnd(15) + value);
  if (generator.limited) {
    rows.push("The load generator was the limit, not the relay: run less, or from more processes.");
  }
  return rows.join("\n");
}
