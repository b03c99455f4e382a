/** Reads a file of JSON text sequences piece by piece, so that its size does not matter. */

import { SEPARATOR } from "../format.ts";

/** No record of Sluice's comes near this many characters. */
const MAX_RECORD = 2 ** 20;

/** The file is no trace of Sluice's. The message says why, without the file's name. */
export class NotATrace extends Error {
  override readonly name = "NotATrace";
}

/** Calls `take` with each record, or with `undefined` for one that is not JSON. Throws {@linkcode NotATrace}. */
export async function readRecords(
  bytes: ReadableStream<Uint8Array<ArrayBuffer>>,
  take: (record: unknown) => void,
): Promise<void> {
  let rest = "";
  let begun = false;
  const parse = (text: string) => {
    if (text.trim() === "") return;
    if (begun) return take(parsed(text));
    throw new NotATrace(
      "it does not begin with the byte 0x1E, as JSON-SEQ does. Give the .sqlog file as it was written: uncompressed and in UTF-8",
    );
  };
  for await (const chunk of bytes.pipeThrough(new TextDecoderStream())) {
    const parts = (rest + chunk).split(SEPARATOR);
    rest = parts.pop()!;
    for (const part of parts) {
      parse(part);
      begun = true;
    }
    if (!begun) parse(rest);
    if (rest.length > MAX_RECORD) throw new NotATrace(`a record is longer than ${MAX_RECORD} characters`);
  }
  parse(rest);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
