/** Builds the quinn engine's library with cargo, and puts it in `dist/`. `deno task engine` runs it. */

import { basename, dirname } from "node:path";
import { builtLibrary, libraryName } from "../lib/transport/quinn/library_file.ts";

const CRATE = new URL("../lib/transport/quinn/", import.meta.url);

const NO_CARGO =
  "The quinn engine is built with cargo, which is not on PATH. Install Rust (https://rustup.rs) " +
  "and a C compiler, and try again. The default engine needs neither.";

function fail(message: string): never {
  console.error(message);
  Deno.exit(1);
}

/** Gives the path of the library. Cargo is asked for it, since a user's settings can move it. */
async function build(): Promise<string> {
  const args = ["build", "--locked", "--release", "--message-format=json-render-diagnostics"];
  const { success, stdout } = await new Deno.Command("cargo", { args, cwd: CRATE, stderr: "inherit" })
    .output();
  if (!success) fail("The quinn engine could not be built.");
  const messages: { filenames?: string[] }[] = new TextDecoder().decode(stdout).split("\n")
    .filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  return messages.flatMap(({ filenames = [] }) => filenames).find((file) =>
    basename(file) === libraryName()
  ) ??
    fail(`Cargo made no ${libraryName()}. Its target must be ${Deno.build.target}, as Deno's is.`);
}

const made = await build().catch((error) =>
  error instanceof Deno.errors.NotFound ? fail(NO_CARGO) : Promise.reject(error)
);
const library = builtLibrary();
await Deno.mkdir(dirname(library), { recursive: true });
// Writing into the old file would crash a relay that has loaded it.
await Deno.copyFile(made, `${library}.new`);
await Deno.rename(`${library}.new`, library);
console.log(`Built ${library}. Start a relay with --engine quinn to use it.`);
