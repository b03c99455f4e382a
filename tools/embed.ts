/** Adds to a bundle the browser's scripts, which `deno bundle` cannot reach. `deno task bundle` runs it. */

import { EMBEDDED_SCRIPTS, SCRIPTS, scriptText } from "../lib/web/scripts.ts";

const path = Deno.args[0]!;
const scripts = Object.fromEntries(
  await Promise.all(SCRIPTS.map(async (name) => [name, await scriptText(name)])),
);
const statement = `globalThis.${EMBEDDED_SCRIPTS} = ${JSON.stringify(scripts)};\n`;

// The shebang has to stay on the first line.
const bundle = await Deno.readTextFile(path);
await Deno.writeTextFile(path, bundle.replace(/^(#!.*\n)?/, (shebang) => shebang + statement));
