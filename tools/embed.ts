/** Adds to a bundle the page's files that `deno bundle` cannot reach. `deno task bundle` runs it. */

import { EMBEDDED_QMUX, QMUX_FILES, qmuxFile } from "../lib/web/qmux_files.ts";
import { EMBEDDED_SCRIPTS, SCRIPTS, scriptText } from "../lib/web/scripts.ts";

const path = Deno.args[0]!;
const files = Object.fromEntries(
  await Promise.all(QMUX_FILES.map(async (name) => [name, await qmuxFile(name)])),
);
const scripts = Object.fromEntries(
  await Promise.all(SCRIPTS.map(async (name) => [name, await scriptText(name)])),
);
const statement = `globalThis.${EMBEDDED_QMUX} = ${JSON.stringify(files)};\n` +
  `globalThis.${EMBEDDED_SCRIPTS} = ${JSON.stringify(scripts)};\n`;

// The shebang has to stay on the first line.
const bundle = await Deno.readTextFile(path);
await Deno.writeTextFile(path, bundle.replace(/^(#!.*\n)?/, (shebang) => shebang + statement));
