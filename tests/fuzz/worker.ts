/** Runs a campaign's cases on a thread of their own, which can be ended even in a loop that never yields. */

import { setImmediate } from "node:timers/promises";
import { configureSync } from "@logtape/logtape";
import type { Plan, Report } from "./campaign.ts";
import { Dice } from "./dice.ts";
import { floods } from "./floods.ts";
import { handshake } from "./handshake.ts";
import * as http3 from "./http3.ts";
import * as moqt from "./moqt.ts";
import { qmux } from "./qmux.ts";
import { sessions } from "./sessions.ts";
import { tokens } from "./tokens.ts";
import { websocket } from "./websocket.ts";

/** A parser is quick, so each of its cases has many inputs. */
const INPUTS_A_CASE = 20;

const parsers = Object.entries({ ...moqt, ...http3, qmux }).map(([name, run]) => ({
  name,
  run,
  inputs: INPUTS_A_CASE,
}));
const ROUND = [
  ...parsers,
  { name: "sessions", run: sessions, inputs: 1 },
  { name: "websocket", run: websocket, inputs: 1 },
  { name: "handshake", run: handshake, inputs: 4 },
  { name: "tokens", run: tokens, inputs: 4 },
];

/** A flood takes about as long as ten rounds of the other targets. */
const TARGETS = [...Array(10).fill(ROUND).flat(), { name: "floods", run: floods, inputs: 1 }];

const tell = (report: Report) => (self as unknown as Worker).postMessage(report);
const fail = (error: unknown) => tell({ kind: "failed", error: Deno.inspect(error, { depth: 6 }) });

configureSync({
  sinks: { fail: ({ properties, rawMessage }) => fail(properties.error ?? rawMessage) },
  loggers: [["sluice"], ["logtape", "meta"]].map((category) => (
    { category, sinks: ["fail"], lowestLevel: "error" }
  )),
});

// What a dependency prints would bypass the relay's log, with its format and its bounds.
for (const method of ["error", "warn"] as const) {
  console[method] = (...values) => fail([`console.${method}`, ...values]);
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fail(event.reason);
});

addEventListener("error", (event) => {
  event.preventDefault();
  fail(event.error);
});

addEventListener("message", async (event) => {
  const { seed, first = 0, cases = Infinity, time = Infinity, target, repeats = 2000 } =
    (event as MessageEvent<Plan>).data;
  if (target && !TARGETS.some(({ name }) => name === target)) return fail(`no target is named ${target}`);
  const deadline = performance.now() + time;
  for (let index = first; index < first + cases && performance.now() < deadline; index++) {
    const { name, run, inputs } = TARGETS[index % TARGETS.length]!;
    if (name !== (target ?? name)) continue;
    tell({ kind: "began", index, target: name, inputs });
    const dice = new Dice(seed, index);
    for (let count = 0; count < inputs; count++) await run(dice, repeats);
    // An unhandled rejection must come to light while its case is still the latest.
    await setImmediate();
  }
  tell({ kind: "done" });
});

// A message that comes while the imports are awaited would be lost.
tell({ kind: "ready" });
