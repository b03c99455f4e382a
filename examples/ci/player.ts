/** Stands in for the player under test: watches for 6 s, and prints what it saw as JSON. Usage: player.ts URL */

import { connect } from "@sluice/moqt/client";

const client = await connect(Deno.args[0]);
const reader = await client.subscribe("film", "video", { wait: 30_000 });
const arrivals: number[] = [];
for await (const _ of reader) {
  if (arrivals.push(performance.now()) === 1) setTimeout(() => reader.cancel(), 6000);
}
const pauses = arrivals.map((time, index) => (arrivals[index + 1] ?? performance.now()) - time);
console.log(JSON.stringify({ frames: arrivals.length, longestStall: Math.round(Math.max(...pauses)) }));
await client.close();
