/** The JavaScript of the npm package. */

import { join } from "node:path";
import { fileURLToPath } from "node:url";
import project from "../../deno.json" with { type: "json" };
import { run } from "./run.ts";

/** The libraries that npm installs beside the package. Nothing of another project is copied into it. */
export const LIBRARIES = ["@moq/qmux", "ipaddr.js", "sorted-btree", "structured-headers", "ws"] as const;

/** The modules of core-js that give Node 20 what the client uses of later JavaScript. */
const POLYFILLS = ["array/from-async", "iterator/index", "map/group-by", "promise/with-resolvers"];

const entry = (name: string) => new URL(`entries/${name}.ts`, import.meta.url);

/** Writes `browser/browser.js` with its chunks, and `node/index.js`. They are left for the application to minify. */
export async function writeScripts(folder: string): Promise<void> {
  const map = join(folder, "imports.json");
  const imports = { ...project.imports, "@logtape/logtape": entry("logger").href };
  await Deno.writeTextFile(map, JSON.stringify({ imports }));
  const bundle = (name: string, flags: string[]) =>
    run([
      ...[
        Deno.execPath(),
        "bundle",
        "--no-config",
        "--import-map",
        map,
        "--outdir",
        join(folder, name),
        ...flags,
      ],
      ...LIBRARIES.map((library) => `--external=${library}`),
      fileURLToPath(entry(name)),
      // The bundler names each source file in a comment, by its path from here.
    ], { cwd: new URL("../../", import.meta.url) });
  await bundle("browser", ["--platform", "browser", "--code-splitting"]);
  await bundle("node", []);
  await Deno.remove(map);

  // The polyfills are imported from a module of their own, so that they run before the libraries do.
  const polyfills = POLYFILLS.map((name) => `import "core-js/es/${name}.js";\n`).join("");
  await Deno.writeTextFile(join(folder, "node/index.js"), `${polyfills}export * from "./node.js";\n`);
}
