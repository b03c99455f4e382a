/**
 * Adds to a bundle what `deno bundle` cannot reach: the browser's scripts, the Workers' program, and the quinn engine if
 * that has been built. `deno task bundle` runs it.
 */

import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { embedding } from "../lib/embedded.ts";
import { WORKER_ENTRY, WORKER_SCRIPT } from "../lib/relay/workers/entry.ts";
import { builtLibrary, EMBEDDED_LIBRARY } from "../lib/transport/quinn/library_file.ts";
import { SCRIPTS, scriptText } from "../lib/web/scripts.ts";

async function workerText(): Promise<string> {
  const { errors, outputFiles } = await Deno.bundle({
    entrypoints: [fileURLToPath(WORKER_ENTRY)],
    platform: "deno",
    format: "cjs",
    minify: true,
    write: false,
  });
  if (errors[0]) throw new Error(errors[0].text);
  return outputFiles![0]!.text();
}

/** One character beyond ASCII makes V8 hold the whole source in two bytes for each. The bundler leaves some in regular expressions. */
function inAscii(script: string): string {
  return script.replace(/[\x80-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

const files = new Map<string, string | Uint8Array>([[WORKER_SCRIPT, inAscii(await workerText())]]);
for (const name of SCRIPTS) files.set(name, await scriptText(name));
if (existsSync(builtLibrary())) {
  files.set(EMBEDDED_LIBRARY, await Deno.readFile(builtLibrary()));
  console.log(`The bundle carries the quinn engine for ${Deno.build.target}`);
}

const path = Deno.args[0]!;
const bundle = inAscii(await Deno.readTextFile(path));
// The shebang has to stay on the first line.
await Deno.writeTextFile(path, bundle.replace(/^(#!.*\n)?/, (shebang) => shebang + embedding(files)));
