/** `deno task interop [WORD...]`: Sluice with native peers, on loopback. Runs the cases that have every WORD. */

import { aiomoqt } from "./aiomoqt.ts";
import { moqRelay } from "./moq_relay.ts";
import { nginx } from "./nginx.ts";
import { LIFETIME } from "./support.ts";

async function failureOf(run) {
  const late = Promise.withResolvers();
  // A case times out after its processes do, because their output explains a failure better.
  const deadline = setTimeout(() => late.reject(new Error("it did not finish")), LIFETIME.lifetime + 2000);
  try {
    await Promise.race([run(), late.promise]);
  } catch (error) {
    return String(error?.message ?? error).replace(/\s+/g, " ").slice(0, 400);
  } finally {
    clearTimeout(deadline);
  }
}

const totals = { ok: 0, FAILED: 0, MISSING: 0 };

function report(verdict, text) {
  totals[verdict]++;
  console.log(`${verdict.padEnd(8)}${text}`);
}

for (const find of [aiomoqt, moqRelay, nginx]) {
  const { peer, missing, cases = [] } = await find();
  if (missing) report("MISSING", `${peer}: ${missing}`);
  for (const { draft, scheme, name, run } of cases) {
    const title = `${peer}, draft-${draft}, ${scheme}://, ${name}`;
    if (!Deno.args.every((word) => title.includes(word))) continue;
    const failure = await failureOf(run);
    if (failure === undefined) report("ok", title);
    else report("FAILED", `${title}: ${failure}`);
  }
}
console.log(`${totals.ok} passed, ${totals.FAILED} failed, ${totals.MISSING} peers missing`);
Deno.exit(totals.ok > 0 && totals.FAILED + totals.MISSING === 0 ? 0 : 1);
