/** `sluice sub` records moq-dev's stock publisher. */

import assert from "node:assert/strict";
import { spanOf } from "../../lib/media/mod.ts";
import { browserTest, openPage } from "../../tests/support/browser.ts";
import { serve, Sluice } from "../../tests/support/cli.ts";
import { assertPlayable, recorded } from "./support.ts";

const PAGE = new URL("hang_page.ts", import.meta.url);

/** The codec, and a namespace with or without the ending that announces the format. */
const CASES = [["avc1", "a.hang"], ["vp8", "b"], ["vp09", "c.hang"], ["av01", "d"]] as const;

browserTest("sub records @moq/publish", async (browser, test) => {
  await using relay = await serve([], { lifetime: 200_000 });
  for (const [codec, name] of CASES) {
    await test.step(`${codec} and Opus in ${name}`, async () => {
      await using sub = new Sluice(["sub", relay.moqt, name]);
      await using page = await openPage(browser, { bundle: PAGE });
      await page.evaluate(`bundle.start(${JSON.stringify({ url: relay.http, name })}, "${codec}")`);
      await recorded(sub, 50);
      assert.equal((await sub.kill("SIGINT")).code, 0);
      const { of } = await assertPlayable(sub.stdout.bytes, new RegExp(`^${codec}[\\w.]*,opus$`));
      const [video, audio] = ["video", "audio"].map((kind) => spanOf(of(kind).at(-1)!).end);
      assert.ok(Math.abs(video! - audio!) < 1.5, `the tracks end at ${video} s and ${audio} s`);
    });
  }
}, [
  "--use-fake-device-for-media-stream",
  "--use-fake-ui-for-media-stream",
  "--autoplay-policy=no-user-gesture-required",
]);
