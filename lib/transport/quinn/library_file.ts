/** Where the engine's library is: in a file that the user names, within a bundle, or where `deno task engine` puts it. */

import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { embeddedBytes, isBundle } from "../../embedded.ts";
import { messageOf } from "../log.ts";

/** The name under which a bundle carries the library, which runs only on the kind of machine that built it. */
export const EMBEDDED_LIBRARY = `quinn-${Deno.build.target}`;

const NO_FFI = "quinn is a native library, so Deno needs the flag --allow-ffi";

const NOT_BUILT = "quinn has not been built: run `deno task engine` in";

/** A library that can be loaded until it is disposed of. What has been loaded by then stays. */
export interface LibraryFile extends Disposable {
  readonly path: string;
}

let chosen: string | undefined;

/** The name that cargo gives the library on a system. */
export function libraryName(os: typeof Deno.build.os = Deno.build.os): string {
  return os === "windows" ? "sluice_quinn.dll" : `libsluice_quinn.${os === "darwin" ? "dylib" : "so"}`;
}

/** Where `deno task engine` puts the library. */
export function builtLibrary(): string {
  return join(checkout(), "dist", libraryName());
}

/** The path of the library that this thread is to load. */
export function libraryFile(): string {
  return chosen ?? builtLibrary();
}

/** Has this thread load the library from `path`. */
export function chooseLibrary(path: string): void {
  chosen = path;
}

/** Finds the library, or takes the one that is `named`. Throws a RangeError of one line that says what to do. */
export function findLibrary(named?: string): LibraryFile {
  // Asking first keeps Deno from prompting on a terminal.
  if (Deno.permissions.querySync({ name: "ffi" }).state !== "granted") throw new RangeError(NO_FFI);
  if (named !== undefined) return existing(resolve(named), `there is no library at ${resolve(named)}`);
  const carried = embeddedBytes(EMBEDDED_LIBRARY);
  if (carried) return unpacked(carried);
  if (isBundle()) {
    throw new RangeError(
      `${NOT_BUILT} a checkout of Sluice on ${Deno.build.target}, and bundle or compile again`,
    );
  }
  if (!import.meta.url.startsWith("file:")) {
    throw new RangeError(`${NOT_BUILT} a checkout of Sluice, and name the result in \`engineLibrary\``);
  }
  return existing(builtLibrary(), `${NOT_BUILT} ${checkout()}`);
}

function checkout(): string {
  return resolve(fileURLToPath(new URL("../../../", import.meta.url)));
}

function existing(path: string, fault: string): LibraryFile {
  if (isMissing(path)) throw new RangeError(fault);
  return { path, [Symbol.dispose]() {} };
}

/** Loading a library needs no permission to read, so a program without one learns of a missing file only then. */
function isMissing(path: string): boolean {
  if (Deno.permissions.querySync({ name: "read", path }).state !== "granted") return false;
  try {
    return !Deno.statSync(path).isFile;
  } catch {
    return true;
  }
}

/** The system loads a library only from a file. Its folder is one that no other user can write to. */
function unpacked(bytes: Uint8Array): LibraryFile {
  let folder: string | undefined;
  const remove = () => {
    try {
      if (folder) Deno.removeSync(folder, { recursive: true });
    } catch {
      // Windows keeps a library that has been loaded.
    }
  };
  try {
    folder = Deno.makeTempDirSync({ prefix: "sluice-" });
    const path = join(folder, libraryName());
    Deno.writeFileSync(path, bytes);
    return { path, [Symbol.dispose]: remove };
  } catch (error) {
    remove();
    throw new RangeError(`quinn cannot be unpacked, so set TMPDIR or --engine-library: ${messageOf(error)}`);
  }
}
