/** The relays that are compared, each started on a core of its own, and `sluice bench` on another. */

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import project from "../../deno.json" with { type: "json" };
import { selfSignedCertificate } from "../../lib/transport/certificate.ts";
import { Sluice } from "../../tests/support/cli.ts";
import { findProgram } from "../../tests/support/programs.ts";
import { ON_DENO, ON_QUINN } from "./lineup.ts";
import { peakMemory, watchCpu, watchMemory, watchThreads } from "./usage.ts";

const CORES = { relay: "0", load: "1" };
const LIFETIME = 300_000;
const here = (file) => fileURLToPath(new URL(file, import.meta.url));

/** `deno run` with the flags of `deno task start` in a parsed deno.json. */
const denoRun = ({ tasks }) => [
  Deno.execPath(),
  "run",
  "--quiet",
  ...tasks.start.split(" ").filter((word) => word.startsWith("--")),
];
const DENO = denoRun(project);

/** The relay that `program` starts, with further flags. */
const sluiceFrom = (program, flags = []) => ({
  name: "Sluice",
  command: ({ cert, key }) => [
    ...[...program, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"],
    ...["--cert", cert, "--key", key, "--log-level", "warning", ...flags],
  ],
  port: async ({ stdout }) => (await stdout.until(/UDP 127\.0\.0\.1:(\d+)\n/))[1],
});

/** This checkout's Sluice, with further flags. */
export const sluice = (...flags) => sluiceFrom([...DENO, here("../../main.ts")], flags);

/** This checkout's Sluice on each engine, with no other flag. */
export const [SLUICE, QUINN] = [ON_DENO, ON_QUINN].map(({ id, name, flags }) => ({
  ...sluice(...flags),
  id,
  name,
}));

/** This checkout's Sluice, dialled by WebSocket. */
export const overWebSocket = (scheme: "ws" | "wss") => ({
  ...sluice("--https", "127.0.0.1:0"),
  name: `${scheme}://`,
  scheme,
  port: async ({ stdout }) => (await stdout.until(new RegExp(`${scheme}://[^:]+:(\\d+)\n`)))[1],
});

/** The program of the Sluice in another folder, with the imports and the Deno flags of that folder's deno.json. */
export function programIn(folder: string): string[] {
  const config = join(folder, "deno.json");
  return [...denoRun(JSON.parse(Deno.readTextFileSync(config))), "--config", config, join(folder, "main.ts")];
}

/** The Sluice in another folder. */
export const otherCheckout = (folder: string) => ({ ...sluiceFrom(programIn(folder)), name: "other" });

export const FLOOR = {
  id: "floor",
  name: "bare fan-out",
  command: ({ cert, key }) => [...DENO, here("floor.ts"), cert, key],
  port: async ({ stdout }) => (await stdout.until(/listening on (\d+)\n/))[1],
};

/** The crate moq-relay. Its only socket is QUIC on loopback, and it logs only its start. */
export const MOQ_RELAY = {
  id: "moq-relay",
  name: "moq-relay",
  command: ({ cert, key }) => [
    ...[findProgram("moq-relay"), "--listen", "127.0.0.1:0", "--connect-bind", "127.0.0.1:0"],
    ...["--listen-tls-cert", cert, "--listen-tls-key", key],
    ...["--auth-public", "**", "--iroh-enabled=false", "--cluster-lan=false"],
  ],
  env: { RUST_LOG: "warn,moq_relay::server=info,moq_relay::relay=info" },
  port: async ({ stderr }) => (await stderr.until(/listening.*addr=127\.0\.0\.1:(\d+)\s/))[1],
};

/** Starts a contender, for as long as `stack` lives. */
export async function start(stack, contender) {
  const { cert, key, sha256: fingerprint } = await selfSignedCertificate();
  const folder = stack.adopt(await Deno.makeTempDir(), (folder) => Deno.remove(folder, { recursive: true }));
  const files = { cert: `${folder}/cert.pem`, key: `${folder}/key.pem` };
  await Promise.all([Deno.writeTextFile(files.cert, cert), Deno.writeTextFile(files.key, key)]);
  const program = ["taskset", "-c", CORES.relay, ...contender.command(files)];
  const relay = stack.use(new Sluice([], { program, env: contender.env, lifetime: LIFETIME }));
  const url = `${contender.scheme ?? "moqt"}://127.0.0.1:${await contender.port(relay)}/bench`;
  return Object.assign(relay, { url, fingerprint });
}

/** Runs `sluice bench` against a relay, and adds to its report what the relay used meanwhile. */
export async function load(relay, flags) {
  // The generator's memory is not measured, so it gets a larger heap and collects garbage less often.
  const deno = DENO.map((word) =>
    word.startsWith("--v8-flags") ? "--v8-flags=--min-semi-space-size=32,--max-semi-space-size=32" : word
  );
  const program = ["taskset", "-c", CORES.load, ...deno, here("../../main.ts")];
  const args = ["bench", relay.url, "--fingerprint", relay.fingerprint, "--drafts", "22", "--json", ...flags];
  await using bench = new Sluice(args, { program, lifetime: LIFETIME });
  await bench.stderr.until(/measuring/);
  const watch = await watchCpu(relay.pid);
  const [threadTimes, readings] = [watchThreads(relay.pid), watchMemory(relay.pid)];
  await bench.stderr.until(/finishing/);
  const threads = [...threadTimes().values()];
  const [cpu, rss, peak] = await Promise.all([watch(), readings(), peakMemory(relay.pid)]);
  const report = JSON.parse((await bench.finish()).stdout);
  return { ...report, cpu, threads, rss, peak, secondsPerGbit: cpu / (report.bitsPerSecond / 1e9) };
}

/** One run on a fresh relay. */
export async function trial(contender, flags) {
  await using stack = new AsyncDisposableStack();
  return await load(await start(stack, contender), flags);
}

/** Keeps this process off the relay's core for as long as `stack` lives. */
export async function pinToLoadCore(stack) {
  const pin = (cores) =>
    new Deno.Command("taskset", { args: ["-a", "-p", "-c", cores, String(Deno.pid)] }).output();
  const [, before] = /^Cpus_allowed_list:\s*(\S+)/m.exec(await Deno.readTextFile("/proc/self/status"));
  stack.defer(() => pin(before));
  await pin(CORES.load);
}

/** Starts a busy loop that competes with the relay for its core. */
export function spin() {
  return new Sluice([], { program: ["taskset", "-c", CORES.relay, "sh", "-c", "while :; do :; done"] });
}
