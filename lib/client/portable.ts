/**
 * Sluice's client, for browsers and Deno. It imports nothing that a browser lacks.
 *
 * @example Print a track of text
 * ```ts
 * import { connect } from "@sluice/moqt/client";
 *
 * const client = await connect("https://localhost:4443");
 * for await (const { payload } of await client.subscribe("room", "chat")) {
 *   console.log(new TextDecoder().decode(payload));
 * }
 * ```
 * @module
 */

import { dialFromBrowser } from "../transport/browser/dial.ts";
import type { Connection } from "../transport/connection.ts";
import type { DialOptions } from "../transport/plan.ts";
import { type Connect, connector } from "./connect.ts";

export * from "./api.ts";

/**
 * Connects to a relay at `https://host:port/path` (WebTransport, or else WebSocket), `ws://…` or `wss://…`
 * (WebSocket), or on Deno `moqt://…` (raw QUIC).
 *
 * @example Stay connected, with a new token for each session
 * ```ts
 * import { connect } from "@sluice/moqt/client";
 *
 * const client = await connect("https://relay.example.com", {
 *   reconnect: true,
 *   token: async () => await (await fetch("/token")).text(),
 * });
 * ```
 */
export const connect: Connect = connector({
  dial: "Deno" in globalThis ? dialFromDeno : dialFromBrowser,
  loadPublisher: async () => (await import("./publisher.ts")).Publisher,
});

/** The module is named at run time, so that no bundler takes Deno's transports into a page. */
async function dialFromDeno(url: URL, options: DialOptions): Promise<Connection> {
  const transports: typeof import("../transport/dial.ts") = await import(
    /* @vite-ignore */ import.meta.resolve("../transport/dial.ts")
  );
  return await transports.dial(url, options);
}
