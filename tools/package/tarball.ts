/** Builds the npm package of the client. As a program it writes the tarball to `dist/`. */

import { join, resolve } from "node:path";
import project from "../../deno.json" with { type: "json" };
import { run } from "./run.ts";
import { LIBRARIES, writeScripts } from "./scripts.ts";
import { writeTypes } from "./types.ts";

const ENTRY = { types: "./client.d.ts", node: "./node/index.js", default: "./browser/browser.js" };

const MANIFEST = {
  name: project.name,
  version: project.version,
  description: "A Media over QUIC Transport client for browsers and Node",
  license: project.license,
  type: "module",
  exports: { "./client": ENTRY },
  engines: { node: ">=20.18" },
  dependencies: {
    ...Object.fromEntries(LIBRARIES.map((name) => [name, project.imports[name].split("@").at(-1)])),
    "core-js": "^3.52.0",
  },
};

/** Writes the tarball into `destination`, and gives its path. It needs npm. */
export async function buildTarball(destination: string): Promise<string> {
  const folder = await Deno.makeTempDir({ prefix: "sluice-npm-" });
  try {
    await writeScripts(folder);
    await writeTypes(folder);
    await Deno.writeTextFile(join(folder, "package.json"), JSON.stringify(MANIFEST, null, 2));
    await Deno.copyFile(new URL("../../LICENSE", import.meta.url), join(folder, "LICENSE"));
    await Deno.copyFile(new URL("../../docs/library.md", import.meta.url), join(folder, "README.md"));
    await Deno.mkdir(destination, { recursive: true });
    const name = await run(["npm", "pack", "--pack-destination", resolve(destination)], { cwd: folder });
    return join(destination, name.trim());
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

if (import.meta.main) console.log(await buildTarball("dist"));
