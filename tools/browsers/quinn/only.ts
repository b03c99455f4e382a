/** Tests of what only the quinn engine can do. */

import { browserTest } from "../../../tests/support/browser.ts";
import { ENGINE } from "../../../tests/support/cli.ts";
import { testIn } from "../launchers/mod.ts";

const skip = (name: string) => Deno.test.ignore(`${name} (needs SLUICE_TEST_ENGINE=quinn)`, () => {});

/** `browserTest`, which is skipped on the default engine. */
export const quinnBrowserTest: typeof browserTest = ENGINE === "quinn" ? browserTest : skip;

/** `testIn`, which is skipped on the default engine. */
export const quinnTestIn: typeof testIn = ENGINE === "quinn"
  ? testIn
  : (launcher, name) => skip(`${launcher.name} ${name}`);
