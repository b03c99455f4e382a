/** `deno task model [--time 10min] [--seed N] [--case N] [--threads]` runs the model of publishers. It exits 1 if a case failed. */

import { runCase } from "../tests/cluster/model/run.ts";
import { parseWhole, timedTask } from "./options.ts";

const { seed, time, case: only, threads } = timedTask("model").option(
  "--case <N>",
  "run this case alone",
  parseWhole,
)
  .option("--threads", "give each relay several threads")
  .parse(Deno.args, { from: "user" }).opts();

console.log(`Running the model with seed ${seed}`);
const totals = new Map();
const deadline = performance.now() + time;
let failures = 0;
let index = only ?? 0;
do {
  try {
    const counts = await runCase(seed, index, {
      threads,
      trace: only === undefined ? undefined : console.log,
    });
    for (const [name, count] of Object.entries(counts)) totals.set(name, (totals.get(name) ?? 0) + count);
  } catch (error) {
    console.error(
      `${(error as Error).message}\nReplay it with --seed ${seed} --case ${index}${
        threads ? " --threads" : ""
      }`,
    );
    failures++;
  }
  index++;
} while (only === undefined && performance.now() < deadline);
for (const [name, count] of totals) console.log(`  ${name.padEnd(12)}${String(count).padStart(10)}`);
console.log(failures === 0 ? "No failure" : `Failed cases: ${failures}`);
Deno.exit(Math.sign(failures));
