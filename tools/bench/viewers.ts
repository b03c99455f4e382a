/** Subscribers that note when each paced Object arrives. */

import { fileURLToPath } from "node:url";
import type { Client } from "../../lib/mod.ts";
import { findProgram } from "../../tests/support/programs.ts";
import type { Path } from "./path.ts";
import type { Arrival } from "./reception.ts";
import type { Stage } from "./stage.ts";

/** Gives a track's arrivals so far. */
export type Arrivals = (track: string) => Promise<Arrival[]>;

/** Subscribes to tracks of the namespace `bench`. */
export type Viewer = (
  stack: AsyncDisposableStack,
  plan: { stage: Stage; path?: Path; tracks: readonly string[] },
) => Promise<Arrivals>;

/** Sluice's own client, over raw QUIC. */
export const quicViewer: Viewer = async (_stack, { stage, path, tracks }) =>
  clientViewer(await stage.join(path?.moqt), tracks);

/** Subscribes with a client that is connected already. */
export async function clientViewer(client: Client, tracks: readonly string[]): Promise<Arrivals> {
  const arrivals = new Map(tracks.map((track) => [track, [] as Arrival[]]));
  for (const [track, times] of arrivals) {
    const reader = await client.subscribe("bench", track);
    (async () => {
      for await (const { payload } of reader) {
        const written = new DataView(payload.buffer, payload.byteOffset).getFloat64(0);
        times.push([written, performance.now(), payload.length]);
      }
      // Closing the client fails the reader, and an earlier failure shows as missing Objects.
    })().catch(() => {});
  }
  return (track) => Promise.resolve([...arrivals.get(track)!]);
}

/** A headless Chromium with @moq/net, over WebTransport. */
export const chromiumViewer: Viewer = async (stack, { stage: { relay }, path, tracks }) => {
  const executablePath = findProgram("chromium");
  if (!executablePath) throw new Error("this benchmark needs chromium");
  const entry = fileURLToPath(new URL("./viewer_page.ts", import.meta.url));
  const { stdout: script } = await new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--quiet", "--platform", "browser", entry],
    stderr: "inherit",
  }).output();
  const site = stack.use(Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    ({ url }) =>
      url.endsWith(".js")
        ? new Response(script, { headers: { "content-type": "text/javascript" } })
        : new Response("<!doctype html>", { headers: { "content-type": "text/html" } }),
  ));
  const { chromium } = await import("playwright-core");
  const browser = stack.adopt(await chromium.launch({ executablePath }), (browser) => browser.close());
  const page = await browser.newPage();
  await page.goto(`http://localhost:${site.addr.port}`);
  const plan = JSON.stringify({ url: (path ?? relay).https, fingerprint: relay.fingerprint, tracks });
  await page.evaluate(`import("/page.js").then((page) => page.watch(${plan}))`);
  return async (track) => {
    const times = await page.evaluate<Arrival[]>(`import("/page.js").then((page) => page.arrivals.${track})`);
    return times.map(([written, arrived, bytes]) => [written, arrived - performance.timeOrigin, bytes]);
  };
};
