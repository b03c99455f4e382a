/** How long a viewer waits for a picture. */

import { setTimeout as sleep } from "node:timers/promises";
import { launchChromium } from "../../tests/support/browser.ts";
import { broadcast } from "../../tests/web/broadcast.ts";
import { type Benchmark, type Figure, quantile, under } from "./benchmark.ts";
import { stage } from "./stage.ts";

const GROUP_SECONDS = 4;
const FRAME_RATE = 30;

/** How many seconds into a Group the page is opened. To wait for the next keyframe would take 1.5 s or more. */
const MOMENTS = [0.5, 1, 1.5, 2, 2.5];

/** Runs in the page. It marks the moment at which it asks Shaka to connect. */
const TIMER = `globalThis.firstFrame = new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error("no frame came")), 20000);
  addEventListener("DOMContentLoaded", () => document.querySelector("video").requestVideoFrameCallback((now) =>
    resolve({ opened: now, joined: now - performance.getEntriesByName("join")[0].startTime })));
})`;

/** The page joins a running broadcast, each time in a new browser context with nothing cached. */
export const firstFrame: Benchmark = {
  description:
    `the page joins ${MOMENTS.length} times at each of two drafts, within Groups of ${GROUP_SECONDS} s`,
  async run() {
    await using stack = new AsyncDisposableStack();
    const { relay } = await stage(stack);
    const browser = stack.use(await launchChromium());
    stack.use(broadcast(relay.moqt, relay.fingerprint, { name: "bench", groupSeconds: GROUP_SECONDS }));
    // The first Group is skipped: there every track begins at time 0, which makes joining unusually easy.
    await reach(relay.http, GROUP_SECONDS - 1);
    const figures: Figure[] = [];
    for (const draft of [22, 18]) {
      const times: { opened: number; joined: number }[] = [];
      for (const moment of MOMENTS) {
        await using page = await browser.newPage();
        await page.addInitScript(TIMER);
        await reach(relay.http, moment);
        await page.goto(new URL(`/?broadcast=bench&draft=${draft}`, relay.http).href);
        times.push(await page.evaluate("firstFrame"));
      }
      const [joined, opened] = [times.map(({ joined }) => joined), times.map(({ opened }) => opened)];
      figures.push(
        { name: `Draft ${draft}, from joining, median`, value: quantile(joined, 0.5), unit: "ms" },
        under(1000, {
          name: `Draft ${draft}, from joining, slowest`,
          value: quantile(joined, 1),
          unit: "ms",
        }),
        { name: `Draft ${draft}, from opening, median`, value: quantile(opened, 0.5), unit: "ms" },
      );
    }
    return figures;
  },
};

/** Waits until the video is about this many seconds into a Group. */
async function reach(http: string, seconds: number): Promise<void> {
  for (const deadline = Date.now() + 20_000; Date.now() < deadline; await sleep(50)) {
    const tracks: { name: string; largest: string | null }[] =
      await (await fetch(new URL("/api/tracks", http))).json();
    const frame = Number(tracks.find(({ name }) => name === "video")?.largest?.split(":")[1]);
    if (Math.abs(frame / FRAME_RATE - seconds) < 0.1) return;
  }
  throw new Error("the broadcast has no video");
}
