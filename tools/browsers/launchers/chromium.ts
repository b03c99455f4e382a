import { launchChromium } from "../../../tests/support/browser.ts";
import { type Browser, INSECURE_HOST, type Launcher } from "./browser.ts";

const HOST_RULES = `MAP ${INSECURE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.*`;

/** Headless Chromium, through Playwright. */
export const chromium: Launcher = chromiumWith([]);

/** Headless Chromium with more flags. */
export function chromiumWith(flags: readonly string[]): Launcher {
  return { name: "Chromium", programs: ["chromium"], launch: () => launch(flags) };
}

async function launch(flags: readonly string[]): Promise<Browser> {
  await using stack = new AsyncDisposableStack();
  const browser = stack.use(
    await launchChromium([`--host-resolver-rules=${HOST_RULES}`, "--no-proxy-server", ...flags]),
  );
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  const held = stack.move();
  return {
    version: `Chromium ${browser.version()}`,
    open: async (url) => void await page.goto(url),
    evaluate: (expression) => page.evaluate(expression),
    [Symbol.asyncDispose]: () => held.disposeAsync(),
  };
}
