/** A player who walks in a circle and prints where the others are. Usage: player.ts NAME [URL] */

import { connect } from "@sluice/moqt/client";

const TICKS_A_SECOND = 30;

/** A tick, and then x and y, as 32-bit floats. */
const STATE_BYTES = 12;

const [me = "ann", url = "https://127.0.0.1:4443"] = Deno.args;
const client = await connect(url, { live: true });
client.closed.then(({ reason }) => {
  console.error(`Disconnected: ${reason}`);
  Deno.exit(1);
});

// A datagram that is lost is not sent again, and holds nothing up: the next one replaces it.
const writer = await client.publish(["players", me], "state");
if (writer.maxDatagramSize < STATE_BYTES) throw new Error("this connection carries no datagrams");
await client.announce(["players", me]);
let tick = 0;
setInterval(() => {
  const angle = ++tick / TICKS_A_SECOND;
  const state = Float32Array.of(tick, 10 * Math.cos(angle), 10 * Math.sin(angle));
  writer.write(new Uint8Array(state.buffer), { subgroup: "datagram" });
  if (tick % TICKS_A_SECOND === 0) writer.nextGroup();
}, 1000 / TICKS_A_SECOND);

const others = new Map<string, { tick: number; x: number; y: number }>();

async function watch(name: string): Promise<void> {
  try {
    for await (const { payload } of await client.subscribe(["players", name], "state")) {
      if (payload.length !== STATE_BYTES) continue;
      const [tick, x, y] = new Float32Array(new Uint8Array(payload).buffer);
      // Datagrams may overtake each other.
      if (tick > (others.get(name)?.tick ?? 0)) others.set(name, { tick, x, y });
    }
  } finally {
    others.delete(name);
  }
}

setInterval(() => {
  const places = [...others].map(([name, { x, y }]) =>
    `${JSON.stringify(name)} at ${x.toFixed(1)}, ${y.toFixed(1)}`
  );
  console.log(`${me} sees ${places.join("; ") || "nobody"}`);
}, 1000);

for await (const { namespace: [, name], announced } of client.namespaces("players")) {
  if (announced && name !== undefined && name !== me) watch(name).catch(console.error);
}
