/** The browser's scripts that are written in TypeScript. Each is bundled when it is first asked for. */

import { fileURLToPath } from "node:url";
import { embeddedText } from "../embedded.ts";

/** The entry of each script. */
const ENTRIES = {
  "player.js": "./player/main.ts",
  "speaker.js": "./player/sound/worklet.ts",
  "publish.js": "./publish/main.ts",
} as const;

/** A script's name. */
export type ScriptName = keyof typeof ENTRIES;

/** Every script. */
export const SCRIPTS = Object.keys(ENTRIES) as ScriptName[];

/** A script's text. It runs as a classic script and as a module. Rejects with an Error of one line. */
export async function scriptText(name: ScriptName): Promise<string> {
  const embedded = embeddedText(name);
  if (embedded !== undefined) return embedded;
  if (!("bundle" in Deno)) {
    throw new Error('it needs the flag --unstable-bundle, or "unstable": ["bundle"] in deno.json');
  }
  const entry = new URL(ENTRIES[name], import.meta.url);
  const { errors, outputFiles } = await Deno.bundle({
    entrypoints: [entry.protocol === "file:" ? fileURLToPath(entry) : entry.href],
    platform: "browser",
    format: "iife",
    minify: true,
    write: false,
    // `@moq/watch` brings an Opus decoder in WebAssembly for its own audio, which is not used.
    external: ["@libav.js/*", "@kixelated/*"],
  });
  if (errors[0]) throw new Error(errors[0].text);
  return outputFiles![0]!.text();
}
