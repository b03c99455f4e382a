/**
 * The modules of `@moq/qmux`, as text for browsers. The package exports only its entry, so the others cannot be
 * imported as text. They are read from the installed package, and `tools/embed.ts` puts a copy in the bundle.
 */

import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";

/** The library's one dependency. A browser cannot resolve a package's name, so it is served as a sibling. */
const DEPENDENCY = { name: "@moq/web-socket-stream", file: "web-socket-stream.js" };

/** The global in which a bundle keeps the text of each file, by name. */
export const EMBEDDED_QMUX = "sluiceQmuxFiles";

/** The name of each module. `index.js` is the entry. */
export const QMUX_FILES: readonly string[] = [
  "credit.js",
  "error.js",
  "frame.js",
  "index.js",
  "recv.js",
  "scheduler.js",
  "session.js",
  "stream.js",
  "varint.js",
  DEPENDENCY.file,
];

/** The text of one of `QMUX_FILES`. */
export async function qmuxFile(name: string): Promise<string> {
  const embedded: string | undefined = Reflect.get(globalThis, EMBEDDED_QMUX)?.[name];
  if (embedded !== undefined) return embedded;
  // Deno resolves a package to its files only if the program imports that package.
  await import("@moq/qmux");
  const entry = import.meta.resolve("@moq/qmux");
  const path = name === DEPENDENCY.file
    ? createRequire(entry).resolve(DEPENDENCY.name)
    : new URL(name, entry);
  return (await readFile(path, "utf8")).replace(`from "${DEPENDENCY.name}"`, `from "./${DEPENDENCY.file}"`);
}
