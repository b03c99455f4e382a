/** The programs that a bundle of the relay carries as text, since it has no sources to build or start them from. */

import { Buffer } from "node:buffer";
import { gunzipSync, gzipSync } from "node:zlib";

/** The global that has them by name. They are compressed, since Deno holds a program's source in memory. */
const GLOBAL = "sluiceEmbedded";

/** The text of that name, if this is a bundle. */
export function embeddedText(name: string): string | undefined {
  const packed: string | undefined = Reflect.get(globalThis, GLOBAL)?.[name];
  return packed && gunzipSync(Buffer.from(packed, "base64")).toString();
}

/** The statement with which a bundle must begin to carry these texts. */
export function embedding(texts: ReadonlyMap<string, string>): string {
  const packed = texts.entries().map(([name, text]) => [name, gzipSync(text).toString("base64")]);
  return `globalThis.${GLOBAL} = ${JSON.stringify(Object.fromEntries(packed))};\n`;
}
