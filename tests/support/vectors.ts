/** Test vectors from other implementations, which are kept outside the repository. */

import { existsSync } from "node:fs";

const FOLDER = new URL("../../../shared/vectors/", import.meta.url);

/** Whether the folder of vectors is there. */
export const hasVectors: boolean = existsSync(FOLDER);

/** Parses one JSON file of vectors. */
// deno-lint-ignore no-explicit-any
export function readVectors<T = any>(file: string): T {
  return JSON.parse(Deno.readTextFileSync(new URL(file, FOLDER)));
}

/** Defines a test that is given the parsed `file`. It is skipped where the folder is absent, in CI too. */
// deno-lint-ignore no-explicit-any
export function testWithVectors<T = any>(
  file: string,
  name: string,
  fn: (vectors: T, context: Deno.TestContext) => void | Promise<void>,
): void {
  Deno.test({
    name: hasVectors ? name : `${name} (needs ../shared/vectors/${file})`,
    ignore: !hasVectors,
    fn: (context) => fn(readVectors<T>(file), context),
  });
}
