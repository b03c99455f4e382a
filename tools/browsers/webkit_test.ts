import { testWith } from "../../tests/support/programs.ts";
import { plays } from "./dashboard.ts";
import { webkit } from "./launchers/mod.ts";
import { freePort } from "./ports.ts";
import { shakaPlays, StuckSeek } from "./shaka/shaka.ts";
import { type Stage, stage } from "./stage.ts";

async function watch(site: Stage, origins: readonly string[]): Promise<void> {
  await using browser = await webkit.launch();
  console.log(browser.version);
  for (const origin of origins) {
    await browser.open(`${origin}/?broadcast=demo`);
    await plays(browser, site, { over: "WebSocket" });
  }
  await shakaPlays(browser, site, { over: "websocket" });
}

testWith(
  webkit.programs,
  "WebKitGTK plays over WebSocket: the page on HTTP and on HTTPS, and Shaka",
  async () => {
    const secure = `127.0.0.1:${freePort()}`;
    await using site = await stage(["--https", secure]);
    const origins = [site.origin, `https://${secure}`];
    try {
      await watch(site, origins);
    } catch (error) {
      // On a busy machine WebKitGTK 2.50 has been seen to freeze as playback begins, or to hang in its first seek.
      // No other failure is forgiven.
      const frozen = error instanceof DOMException && error.name === "TimeoutError";
      if (!frozen && !(error instanceof StuckSeek)) throw error;
      console.log(`The browser is stuck, so another is started: ${error.message}`);
      await watch(site, origins);
    }
  },
);
