/** The type declarations of the npm package. */

import { isAbsolute, join } from "node:path";
import { fileURLToPath } from "node:url";
import { rollup } from "rollup";
import { dts } from "rollup-plugin-dts";
import ts from "typescript";
import * as client from "../../lib/client/portable.ts";

const ENTRY = fileURLToPath(new URL("../../lib/client/portable.ts", import.meta.url));

/** Writes `client.d.ts` and the declarations that it refers to, without the members that are marked `@internal`. */
export async function writeTypes(folder: string): Promise<void> {
  const compilerOptions: ts.CompilerOptions = {
    allowImportingTsExtensions: true,
    module: ts.ModuleKind.Preserve,
    // Deno checks the sources, with types that this compiler lacks.
    noCheck: true,
    strict: true,
    stripInternal: true,
    types: [],
  };
  const build = await rollup({
    input: ENTRY,
    external: (name) => !name.startsWith(".") && !isAbsolute(name),
    treeshake: { moduleSideEffects: false },
    plugins: [dts({ compilerOptions })],
  });
  await build.write({ file: join(folder, "declarations.d.ts") });
  await build.close();

  // The declarations export every class as a value, though most are exported as types alone.
  const lines = ["type *", `{ ${Object.keys(client).join(", ")} }`]
    .map((names) => `export ${names} from "./declarations.js";\n`);
  await Deno.writeTextFile(join(folder, "client.d.ts"), lines.join(""));
}
