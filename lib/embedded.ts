/** What a bundle of the relay carries, since it has no sources or files beside it: programs, and the engine's library. */

import { Buffer } from "node:buffer";
import { gunzipSync, gzipSync } from "node:zlib";

/** The global that has them by name. They are compressed, since Deno holds a program's source in memory. */
const GLOBAL = "sluiceEmbedded";

/** Whether this is the first thread of a bundle. */
export function isBundle(): boolean {
  return GLOBAL in globalThis;
}

/** The bytes of that name, if this is a bundle that carries them. */
export function embeddedBytes(name: string): Buffer | undefined {
  const packed: string | undefined = Reflect.get(globalThis, GLOBAL)?.[name];
  return packed === undefined ? undefined : gunzipSync(Buffer.from(packed, "base64"));
}

/** The text of that name, if this is a bundle. */
export function embeddedText(name: string): string | undefined {
  return embeddedBytes(name)?.toString();
}

/** The statement with which a bundle must begin to carry these files. */
export function embedding(files: ReadonlyMap<string, string | Uint8Array>): string {
  const packed = files.entries().map(([name, content]) => [name, gzipSync(content).toString("base64")]);
  return `globalThis.${GLOBAL} = ${JSON.stringify(Object.fromEntries(packed))};\n`;
}
