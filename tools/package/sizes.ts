/** What a page loads of a Vite build of the client. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";

/** An entry of Vite's manifest. */
interface Chunk {
  readonly file: string;
  readonly imports?: string[];
  readonly dynamicImports?: string[];
}

/** The bytes of some scripts, as they are and compressed. */
export interface Size {
  readonly minified: number;
  readonly gzipped: number;
}

/** The sizes of what `index.html` loads at first, of what WebSocket and publishing add to that, and of it all. */
export function sizesOf(dist: string): Record<"first" | "websocket" | "publishing" | "all", Size> {
  const chunks: Record<string, Chunk> = JSON.parse(readFileSync(join(dist, "manifest.json"), "utf8"));
  const withImports = (names: Iterable<string>) => {
    const found = new Set(names);
    for (const name of found) for (const next of chunks[name]!.imports ?? []) found.add(next);
    return found;
  };
  const sizeOf = (names: Set<string>) => {
    const files = [...names].map((name) => readFileSync(join(dist, chunks[name]!.file)));
    return {
      minified: files.reduce((sum, bytes) => sum + bytes.length, 0),
      gzipped: files.reduce((sum, bytes) => sum + gzipSync(bytes).length, 0),
    };
  };
  const first = withImports(["index.html"]);
  const lazy = [...first].flatMap((name) => chunks[name]!.dynamicImports ?? []);
  const publishes = (name: string) => name.includes("/publisher-");
  return {
    first: sizeOf(first),
    websocket: sizeOf(withImports(lazy.filter((name) => !publishes(name))).difference(first)),
    publishing: sizeOf(withImports(lazy.filter(publishes)).difference(first)),
    all: sizeOf(withImports([...first, ...lazy])),
  };
}
