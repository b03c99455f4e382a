/** `deno task fuzz [--time 10min] [--seed N] [--case N] [--target NAME] [--repeats N]`. It exits 1 at the first failure. */

import { fuzz } from "../tests/fuzz/campaign.ts";
import { parseWhole, timedTask } from "./options.ts";

const { seed, time, case: only, target, repeats } = timedTask("fuzz")
  .option("--case <N>", "run this case alone", parseWhole)
  .option("--target <NAME>", "run only the cases of this target, such as floods")
  .option("--repeats <N>", "how often a flood makes its move (default: 2000)", parseWhole)
  .parse(Deno.args, { from: "user" }).opts();

console.log(`Fuzzing with seed ${seed}`);
try {
  const counts = await fuzz({
    seed,
    repeats,
    ...only === undefined ? { time, target } : { first: only, cases: 1 },
  });
  for (const [target, count] of counts) {
    console.log(`  ${target.padEnd(12)}${String(count).padStart(10)} inputs`);
  }
  console.log("No failure");
} catch (error) {
  console.error((error as Error).message);
  Deno.exit(1);
}
