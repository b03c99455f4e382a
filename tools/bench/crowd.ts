/**
 * `crowd.ts URL FINGERPRINT PID`: 1,000 sessions dial a relay and subscribe at once. Prints what that took, as JSON.
 * Each crowd needs a fresh process, since one that has held a few thousand endpoints can take seconds to open more.
 */

import { openClient } from "../../lib/client/mod.ts";
import { systemClock } from "../../lib/clock.ts";
import { dial } from "../../lib/transport/mod.ts";
import { cpuSeconds } from "./usage.ts";

const [address, fingerprint, relayPid] = Deno.args;
const url = new URL(address);
const cpu = () => Promise.all([cpuSeconds(Number(relayPid)), cpuSeconds(Deno.pid)]);

async function join(): Promise<void> {
  // As few streams as a browser allows, which keeps the clients' one core from being the limit.
  const connection = await dial(url, { protocols: ["moqt-22"], fingerprint, maxStreams: 100 });
  const client = await openClient(connection, { clock: systemClock, url });
  await client.subscribe("storm", "track");
}

const [before, began] = [await cpu(), performance.now()];
const outcomes = await Promise.allSettled(Array.from({ length: 1000 }, join));
const [seconds, after] = [(performance.now() - began) / 1000, await cpu()];
console.log(JSON.stringify({
  served: outcomes.filter(({ status }) => status === "fulfilled").length / outcomes.length,
  seconds,
  relayCpu: after[0] - before[0],
  loadCpu: after[1] - before[1],
}));
Deno.exit();
