/** A feed of made-up prices: a track for each of 1,000 symbols, each updated once a second. */

import { startRelay } from "@sluice/moqt";
import { site } from "../site.ts";
import { SYMBOLS, type Update } from "./symbols.ts";

/** The symbols take turns in so many batches a second. */
const BATCHES = 20;

const listen = { hostname: "127.0.0.1", port: Number(Deno.env.get("PORT") ?? 8000) };
const relay = await startRelay({
  listen,
  http: false,
  profile: "reliable", // The default profile drops what is late, as video wants.
  authorize: () => ({ subscribe: ["prices"] }),
});

const client = await relay.connect();
const tracks = await Promise.all(
  SYMBOLS.map(async (symbol) => ({ writer: await client.publish("prices", symbol), serial: 0, price: 100 })),
);

let batch = 0;
setInterval(() => {
  for (const track of tracks.filter((_, index) => index % BATCHES === batch)) {
    track.price *= 1 + (Math.random() - 0.5) / 100;
    const update: Update = { serial: track.serial++, price: track.price };
    track.writer.write(new TextEncoder().encode(JSON.stringify(update)));
    // An open Group holds a stream, and Chromium allows 100. So each update is a Group, which ends at once.
    track.writer.nextGroup();
  }
  batch = (batch + 1) % BATCHES;
}, 1000 / BATCHES);

// On the UDP port's number, the handler tells the page which certificate to trust, and serves WebSocket.
const moq = relay.handler();
const page = await site(new URL(".", import.meta.url));
Deno.serve(listen, (request, info) => moq(request, info) ?? page(request));
