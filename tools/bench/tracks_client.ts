/**
 * A client of the `tracks` benchmark. The arguments are "writer" or "reader", the relay's URL and its fingerprint.
 * Both print "ready". The writer then waits for a byte on its standard input, and prints "written" after its last
 * Object. A reader prints its Tally as JSON when the tracks have ended or fallen silent.
 */

import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../lib/mod.ts";
import { quantile } from "./benchmark.ts";
import { FEED, type Tally } from "./tracks_feed.ts";

/** How long a reader waits for a further Object. */
const SILENCE_MS = 10_000;

/** The tracks write in this many turns, so that their Objects are spread over each period. */
const TURNS = 10;

const [role, url, fingerprint] = Deno.args;
const client = await connect(url!, { fingerprint });
const names = Array.from({ length: FEED.tracks }, (_, index) => `t${index}`);

async function write(): Promise<void> {
  const writers = await Promise.all(names.map((name) => client.publish("bench", name)));
  console.log("ready");
  await Deno.stdin.read(new Uint8Array(1));
  const began = performance.now();
  for (let turn = 0; turn < FEED.seconds * FEED.objectsASecond * TURNS; turn++) {
    await sleep(Math.max(0, began + turn * 1000 / FEED.objectsASecond / TURNS - performance.now()));
    const payload = new Uint8Array(FEED.objectSize);
    new DataView(payload.buffer).setFloat64(0, Date.now());
    for (let index = turn % TURNS; index < writers.length; index += TURNS) writers[index]!.write(payload);
  }
  console.log("written");
  await Promise.allSettled(writers.map((writer) => writer.end()));
}

async function read(): Promise<void> {
  const readers = await Promise.all(names.map((name) => client.subscribe("bench", name)));
  console.log("ready");
  const latencies: number[] = [];
  const ended = Promise.allSettled(readers.map(async (reader) => {
    for await (const { payload } of reader) {
      latencies.push(Date.now() - new DataView(payload.buffer, payload.byteOffset).getFloat64(0));
    }
  }));
  const silent = async () => {
    for (let before = 0; before === 0 || latencies.length > before; await sleep(SILENCE_MS)) {
      before = latencies.length;
    }
  };
  await Promise.race([ended, silent()]);
  console.log(
    JSON.stringify({ objects: latencies.length, latency: quantile(latencies, 0.5) } satisfies Tally),
  );
}

await (role === "writer" ? write() : read());
