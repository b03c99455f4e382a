/** Real browsers behind one interface. */

import { testWith } from "../../../tests/support/programs.ts";
import type { Browser, Launcher } from "./browser.ts";

export { type Browser, INSECURE_HOST, type Launcher } from "./browser.ts";
export { chromium, chromiumWith } from "./chromium.ts";
export { firefox } from "./firefox.ts";
export { webkit } from "./webkit.ts";

/** Defines a test with a browser of its own. Without that browser it is skipped, or in CI it fails. */
export function testIn(
  launcher: Launcher,
  name: string,
  body: (browser: Browser, context: Deno.TestContext) => Promise<void>,
): void {
  testWith(launcher.programs, `${launcher.name} ${name}`, async (context) => {
    await using browser = await launcher.launch();
    console.log(browser.version);
    await body(browser, context);
  });
}
