/** One input at one size, on a fresh relay beside a steady viewer. */

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Sluice } from "../../../tests/support/cli.ts";
import type { Outcome } from "./abuser.ts";
import { INPUTS } from "./inputs.ts";
import { Probe } from "./probe.ts";
import { startRelays } from "./relays.ts";
import { steadyViewer } from "./steady.ts";

const ABUSER = [Deno.execPath(), "run", "--quiet", "--allow-all", "--v8-flags=--max-old-space-size=4096"];

/** An input that takes longer is given up. */
const DEADLINE_MS = 90_000;

/** The time over which the CPU time of a relay at rest is read. */
const REST_MS = 400;

/** What an input did to a relay. Times are milliseconds of the main thread's CPU. */
export interface Trial extends Outcome {
  readonly longestStall: number;
  /** What the relay used beyond what the steady viewer and the probe cost. */
  readonly cpu: number;
  /** The relay's peak RSS in bytes. */
  readonly peak: number;
  /** The share of its Objects that the steady viewer got. */
  readonly steady: number;
}

/** The share of a core that the relay uses in the next moment. */
async function load(probe: Probe): Promise<number> {
  const [before, began] = [probe.cpu, performance.now()];
  await sleep(REST_MS);
  return (probe.cpu - before) / (performance.now() - began);
}

const gaveUp = (failure: string): Outcome => ({ figures: [], failure, clientCpu: NaN });

export async function trial(name: string, size: number, checkout?: string): Promise<Trial> {
  await using stack = new AsyncDisposableStack();
  const program = [...ABUSER, fileURLToPath(new URL("abuser.ts", import.meta.url))];
  const abuser = stack.use(new Sluice([name, String(size)], { program, lifetime: 2 * DEADLINE_MS }));
  const relays = await startRelays(stack, INPUTS[name]!, checkout);
  const endSteady = await steadyViewer(stack, relays.relay);
  const probe = stack.use(await Probe.start(relays.relay));
  await Promise.all([abuser.stdout.until(/ready\n/), sleep(REST_MS)]);
  const atRest = await load(probe);
  const [before, began] = [probe.cpu, performance.now()];
  probe.longestStall = 0;

  const act = async (): Promise<Outcome> => {
    await abuser.write(JSON.stringify(relays, ["relay", "origin", "moqt", "fingerprint"]));
    const { code, stdout, stderr } = await abuser.finish();
    if (code !== 0) return gaveUp(`the client exited with ${code}: ${stderr.trim().split("\n")[0]}`);
    // The teardown is over when the relay answers, and is about as idle as it was.
    for (let share = 0; (share === 0 || share > atRest + 0.05) && !stack.disposed;) share = await load(probe);
    return JSON.parse(stdout.slice(stdout.indexOf("\n")));
  };
  const outcome = await Promise.race([
    act(),
    probe.failed.then(gaveUp),
    sleep(DEADLINE_MS, gaveUp(`no end after ${DEADLINE_MS / 1000} s`), { ref: false }),
  ]);
  const cpu = Math.max(0, probe.cpu - before - atRest * (performance.now() - began));
  return { ...outcome, cpu, longestStall: probe.longestStall, peak: probe.peak, steady: await endSteady() };
}
