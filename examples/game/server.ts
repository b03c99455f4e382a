/** The relay of a game. Players find each other through it, and it holds no state of the game. */

import { startRelay } from "@sluice/moqt";

const address = { hostname: "127.0.0.1", port: Number(Deno.env.get("PORT") ?? 4443) };
const relay = await startRelay({ listen: address, http: address });
relay.on("track.start", ({ namespace }) => console.log(`${namespace} has joined`));
relay.on("track.end", ({ namespace }) => console.log(`${namespace} has left`));
console.log(`Listening on https://127.0.0.1:${relay.port}`);
