/** Shaka Player as a client of the relay, on a page of another origin. */

import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import shaka from "shaka-player/dist/shaka-player.experimental.js" with { type: "text" };
import type { Browser } from "../launchers/mod.ts";
import { BROADCAST, type Stage } from "../stage.ts";
import { until } from "../until.ts";
import type { look, Source } from "./page.ts";

const ENTRY = fileURLToPath(new URL("page.ts", import.meta.url));

/** This many different pictures prove that frames are decoded, and not only that a playhead moves. */
const PICTURES = 10;

/** The browser has the media and reports no error, yet never completes a seek. */
export class StuckSeek extends Error {}

let bundle: Promise<string> | undefined;

async function build(): Promise<string> {
  const { errors, outputFiles } = await Deno.bundle({
    entrypoints: [ENTRY],
    platform: "browser",
    write: false,
  });
  assert.deepEqual(errors, []);
  return outputFiles![0]!.text();
}

/** Waits until Shaka shows a moving picture, and checks that the relay has its session on this transport and draft. */
export async function shakaPlays(
  browser: Browser,
  site: Stage,
  { over, draft = 22, host = "127.0.0.1" }: {
    over: "webtransport" | "websocket";
    draft?: number;
    host?: string;
  },
): Promise<void> {
  const scripts: Record<string, string> = { "/shaka.js": shaka, "/page.js": await (bundle ??= build()) };
  await using server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, ({ url }) => {
    const script = scripts[new URL(url).pathname];
    const headers = {
      "content-type": `text/${script ? "javascript" : "html"}; charset=utf-8`,
      connection: "close",
    };
    return new Response(script ?? '<!doctype html><script src="/shaka.js"></script><body>', { headers });
  });
  const label = `shaka-${over}-${draft}`;
  const origin = over === "websocket"
    ? `ws://${host}:${site.ports.http}`
    : `https://${new URL(site.origin).hostname}:${site.ports.udp}`;
  const source: Source = {
    // Firefox ESR offers no WebTransport protocol, so the relay learns the draft from the query.
    url: `${origin}/?label=${label}&draft=${draft}`,
    fingerprintUri: `${site.origin}/certificate.sha256`,
    namespace: BROADCAST.name,
    draft,
  };
  await browser.open(`http://${host}:${server.addr.port}/`);
  await browser.evaluate(
    `import("/page.js").then((page) => (globalThis.page = page).play(${JSON.stringify(source)}))`,
  );
  const pictures = new Set<number>();
  const own = async () => (await site.sessions()).findLast((session) => session.label === label);
  await until(
    () => browser.evaluate<ReturnType<typeof look>>("page.look()"),
    ({ width, picture }) => width === BROADCAST.width && pictures.add(picture).size >= PICTURES,
  ).catch(async (error) => {
    const { state } = await browser.evaluate<ReturnType<typeof look>>("page.look()");
    console.log(`After ${pictures.size} pictures the relay had`, JSON.stringify(await own()));
    const stuck = state.seeking && state.ranges.length > 0 && state.errors.length === 0;
    throw stuck ? new StuckSeek(error.message) : error;
  });
  const session = await own();
  assert.deepEqual([session?.transport, session?.draft], [over, draft]);
}
