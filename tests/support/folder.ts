import { dirname, join } from "node:path";

/** A temporary folder with these files. It is removed when it goes out of scope. */
export function folderWith(files: Record<string, string> = {}) {
  const path = Deno.realPathSync(Deno.makeTempDirSync());
  const at = (name: string) => join(path, name);
  const write = (name: string, text: string) => {
    Deno.mkdirSync(dirname(at(name)), { recursive: true });
    Deno.writeTextFileSync(at(name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);
  return { path, at, write, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}
