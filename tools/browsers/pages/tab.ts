/** The relay's own pages in Chromium, under their own content security policy. */

import assert from "node:assert/strict";
import type { Browser, Page } from "../../../tests/support/browser.ts";
import { INSECURE_HOST } from "../launchers/mod.ts";
import { until } from "../until.ts";

/** Chromium's flags for these tests. It resolves no name but that of a page that is not a secure context. */
export const FLAGS = [
  `--host-resolver-rules=MAP ${INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`,
  "--no-proxy-server",
  "--autoplay-policy=no-user-gesture-required",
];

/** Runs before the page. It counts the frames that are painted, and the readings of the speakers that are not silent. */
const METER = `{
  globalThis.output = { frames: 0, sounds: 0 };
  const { drawImage } = CanvasRenderingContext2D.prototype;
  let last;
  CanvasRenderingContext2D.prototype.drawImage = function (frame, ...rest) {
    if (frame instanceof VideoFrame && frame.timestamp !== last) [last] = [frame.timestamp, output.frames++];
    drawImage.call(this, frame, ...rest);
  };
  const { connect } = AudioNode.prototype;
  AudioNode.prototype.connect = function (target, ...rest) {
    if (target instanceof AudioDestinationNode) {
      const analyser = connect.call(this, new AnalyserNode(this.context, { fftSize: 8192 }));
      const samples = new Float32Array(analyser.fftSize);
      setInterval(() => {
        analyser.getFloatTimeDomainData(samples);
        if (samples.some((sample) => Math.abs(sample) > 0.002)) output.sounds++;
      }, 100);
    }
    return connect.call(this, target, ...rest);
  };
}`;

/** Opens a page, after a script if one is given. When it is disposed of, it must not have thrown or broken its policy. */
export async function visit(browser: Browser, url: string, script = ""): Promise<Page> {
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  const faults: string[] = [];
  page.setDefaultTimeout(45_000);
  page.on("pageerror", (error) => faults.push(error.stack || error.message));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  await page.addInitScript(METER + script);
  await page.goto(url);
  return Object.assign(page, {
    async [Symbol.asyncDispose]() {
      await page.close();
      // Deno prints neither error when this one follows another.
      if (faults.length > 0) console.error([...new Set(faults)].join("\n"));
      assert.deepEqual(faults, []);
    },
  });
}

/** Waits until the page's player has, from this moment on, painted so many frames and been heard so many times. */
export async function plays(page: Page, { frames = 15, sounds = 0 } = {}): Promise<void> {
  await page.evaluate("Object.assign(output, { frames: 0, sounds: 0 })");
  await until(
    () =>
      page.evaluate<{ frames: number; sounds: number }>(
        `({ ...output, ...document.querySelector("sluice-player").status })`,
      ),
    (seen) => seen.frames >= frames && seen.sounds >= sounds,
  );
}

/** Waits until an element is shown with this text. */
export async function shows(page: Page, selector: string, text: string | RegExp): Promise<void> {
  await until(
    () => page.locator(selector).filter({ visible: true }).allTextContents(),
    (texts) => texts.some((each) => typeof text === "string" ? each === text : text.test(each)),
  );
}
