/** moq-dev's stock player and publisher, with the dependencies that they install, in Chromium. */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { SessionView } from "../../lib/hub/overview.ts";
import { type Browser, browserTest, openPage, type Page } from "../../tests/support/browser.ts";
import { serve, type Served, Sluice } from "../../tests/support/cli.ts";

const CLIP = fileURLToPath(new URL("../../lib/media/demo.mp4", import.meta.url));
const PAGES = {
  watch: new URL("moq_dev_watch_page.ts", import.meta.url),
  publish: new URL("moq_dev_publish_page.ts", import.meta.url),
};

const FLAGS = [
  "--use-fake-device-for-media-stream",
  "--use-fake-ui-for-media-stream",
  "--autoplay-policy=no-user-gesture-required",
];

const LONG_LIVED = { lifetime: 300_000 };
const PATIENCE_MS = 45_000;

/** What a player has to add to count as playing: over one Group of video, and several of the fake microphone's beeps. */
const ENOUGH = { frames: 60, sound: 300 };

/** The cache's age, which a late viewer outwaits so that only the newest Group of the catalog is left. */
const CACHE_SECONDS = 2;

type Transport = "webtransport" | "websocket";

/** The draft at which each package speaks on each transport, with a relay that serves them all. */
const CASES: readonly { transport: Transport; flags: string[]; watch: number; publish: number }[] = [
  { transport: "webtransport", flags: [], watch: 19, publish: 19 },
  { transport: "webtransport", flags: ["--drafts", "18"], watch: 18, publish: 18 },
  { transport: "websocket", flags: [], watch: 18, publish: 14 },
];

/** Opens a page with one of the two elements. A browser without WebTransport is what puts them on WebSocket. */
async function open(
  browser: Browser,
  element: keyof typeof PAGES,
  { transport, ...attributes }: { transport: Transport } & Record<string, string>,
): Promise<Page> {
  const page = await openPage(browser, { bundle: PAGES[element] });
  if (transport === "websocket") await page.evaluate("delete globalThis.WebTransport");
  await page.evaluate(`bundle.start(${JSON.stringify(attributes)}, ${transport === "websocket"})`);
  return page;
}

/** Waits until each page's player has decoded more video and played more sound. */
async function assertPlaying(...pages: Page[]): Promise<void> {
  await Promise.all(pages.map(async (page) => {
    const read = () => page.evaluate<typeof ENOUGH>("bundle.progress()");
    const before = await read();
    for (const deadline = Date.now() + PATIENCE_MS;; await sleep(200)) {
      const { frames, sound } = await read();
      const added = { frames: frames - before.frames, sound: sound - before.sound };
      if (added.frames >= ENOUGH.frames && added.sound >= ENOUGH.sound) return;
      assert.ok(Date.now() < deadline, `the player only added ${JSON.stringify(added)}`);
    }
  }));
}

/** The transport and draft of every session that the pages have had. A reconnection would add an entry. */
async function browserSessions(relay: Served): Promise<string[]> {
  const sessions: SessionView[] = await (await fetch(`${relay.http}/api/sessions`)).json();
  assert.doesNotMatch(relay.stderr.text, /Session \d+ ended|No session/);
  return sessions.filter(({ implementation }) => implementation === "moq-lite-js")
    .map(({ transport, draft }) => `${transport} ${draft}`);
}

for (const { transport, flags, ...drafts } of CASES) {
  const setting = `over ${transport} at draft ${drafts.watch}`;
  const start = () => serve([...flags, "--cache-age", `${CACHE_SECONDS}s`], LONG_LIVED);
  const viewer = `${transport} ${drafts.watch}`;

  browserTest(`@moq/watch plays sluice pub ${setting}, and so does a late viewer`, async (browser) => {
    await using relay = await start();
    await using _pub = new Sluice(["pub", relay.moqt, "demo", CLIP, "--loop"], LONG_LIVED);
    const attributes = { transport, url: relay.http, name: "demo", "catalog-format": "msf" };
    const first = await open(browser, "watch", attributes);
    await assertPlaying(first);
    await assertPlaying(first, await open(browser, "watch", attributes));
    assert.deepEqual(await browserSessions(relay), [viewer, viewer]);
  }, FLAGS);

  browserTest(`@moq/watch plays @moq/publish ${setting}, and so do late viewers`, async (browser) => {
    await using relay = await start();
    const attributes = { transport, url: relay.http, name: "camera.hang" };
    await open(browser, "publish", attributes);
    const first = await open(browser, "watch", attributes);
    await assertPlaying(first);
    await sleep(CACHE_SECONDS * 1000);
    const second = await open(browser, "watch", attributes);
    await assertPlaying(first, second);
    assert.deepEqual((await browserSessions(relay)).sort(), [
      `${transport} ${drafts.publish}`,
      viewer,
      viewer,
    ]);

    // With no viewer the relay unsubscribes, and the publisher starts its tracks over for the next one.
    for (const page of [first, second]) await page.evaluate("document.body.replaceChildren()");
    await sleep(1000);
    await assertPlaying(await open(browser, "watch", attributes));
  }, FLAGS);
}
