/** Where the engine's library is. */

import { fileURLToPath } from "node:url";

/** The path of the library that `deno task engine` has built. */
export function libraryFile(): string {
  return fileURLToPath(new URL("../../../dist/libsluice_quinn.so", import.meta.url));
}
