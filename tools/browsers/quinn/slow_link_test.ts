/** Players behind a link that is too narrow for the picture, so that the relay resets their streams. */

import assert from "node:assert/strict";
import { openPage } from "../../../tests/support/browser.ts";
import { pathTo } from "../../bench/path.ts";
import { forwardTcp, OUTSIDE } from "../firewall.ts";
import { chromiumWith } from "../launchers/mod.ts";
import { Viewer } from "../player/viewer.ts";
import { shakaPlays } from "../shaka/shaka.ts";
import { BROADCAST, type Stage, stage } from "../stage.ts";
import { until } from "../until.ts";
import { quinnBrowserTest, quinnTestIn } from "./only.ts";

const AUTOPLAY = "--autoplay-policy=no-user-gesture-required";
const chromium = chromiumWith([AUTOPLAY]);

/** The broadcast has 1.1 Mbit/s. */
const LINK = { bitsASecond: 700e3, roundTrip: 40 };

/** How many times a player must go on after a further reset. */
const RESETS = 3;

/** Counts the resets that the page's reads run into, whichever library reads. */
const COUNT_RESETS = `globalThis.resets = 0;
for (const { prototype } of [ReadableStreamDefaultReader, ReadableStreamBYOBReader]) {
  const { read } = prototype;
  prototype.read = function (...args) {
    const result = read.apply(this, args);
    result.catch((error) => resets += error?.source === "stream");
    return result;
  };
}`;

/** A broadcast as it is seen from the far end of the link. */
async function distantStage(stack: AsyncDisposableStack): Promise<Stage> {
  const site = stack.use(await stage());
  const { udp, http } = site.ports;
  stack.use(await pathTo({ moqt: `moqt://127.0.0.1:${udp}` }, LINK, { hostname: OUTSIDE, port: udp }));
  return { ...site, origin: stack.use(await forwardTcp({ from: http, to: http })).origin };
}

/** Checks that `plays` holds after each of several resets, and that the player has kept its one session. */
async function outlastsResets(tab, site: Stage, plays: () => Promise<unknown>): Promise<void> {
  const viewers = async () =>
    (await site.sessions()).filter(({ transport }) => transport !== "quic").map((
      { id, transport },
    ) => [id, transport]);
  await plays();
  const before = await viewers();
  assert.deepEqual(before.map(([, transport]) => transport), ["webtransport"]);
  await tab.evaluate(COUNT_RESETS);
  for (let round = 0; round < RESETS; round++) {
    const seen = await tab.evaluate("resets");
    await until(() => tab.evaluate("resets"), (resets) => resets > seen);
    await plays();
  }
  assert.deepEqual(await viewers(), before);
}

quinnTestIn(chromium, "plays <sluice-player> while its streams are reset", async (browser) => {
  await using stack = new AsyncDisposableStack();
  const site = await distantStage(stack);
  const viewer = await Viewer.open(browser, site.origin, { broadcast: BROADCAST.name });
  await outlastsResets(browser, site, () => viewer.plays());
  assert.deepEqual((await viewer.output(0)).errors, []);
});

quinnTestIn(chromium, "plays Shaka while its streams are reset", async (browser) => {
  await using stack = new AsyncDisposableStack();
  const site = await distantStage(stack);
  await shakaPlays(browser, site, { over: "webtransport" });
  // The clip is a loop, so only pictures since this call count.
  const plays = () => {
    const pictures = new Set();
    return until(() => browser.evaluate("page.look()"), ({ picture }) => pictures.add(picture).size >= 10);
  };
  await outlastsResets(browser, site, plays);
  assert.deepEqual(await browser.evaluate("page.look().state.errors"), []);
});

quinnBrowserTest("@moq/watch plays while its streams are reset", async (browser) => {
  await using stack = new AsyncDisposableStack();
  const site = await distantStage(stack);
  const page = await openPage(browser, { bundle: new URL("../moq_dev_watch_page.ts", import.meta.url) });
  const attributes = { url: site.origin, name: BROADCAST.name, "catalog-format": "msf" };
  await page.evaluate(`bundle.start(${JSON.stringify(attributes)}, false)`);
  const progress = () => page.evaluate("bundle.progress()");
  await outlastsResets(page, site, async () => {
    const before = await progress();
    await until(
      progress,
      ({ frames, sound }) => frames >= before.frames + 30 && sound >= before.sound + 1000,
    );
  });
}, [AUTOPLAY]);
