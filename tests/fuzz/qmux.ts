/** `frameAt` beside the decoder of `@moq/qmux`, which is handed the frames that it finds. */

import assert from "node:assert/strict";
import { frameAt, type Purpose } from "../../lib/transport/websocket/frames.ts";
import type { Dice } from "./dice.ts";
import { join, mutate } from "./mutate.ts";
import { anyFrame } from "./qmux_samples.ts";

/** What matters here of a frame that the library has decoded. */
interface Decoded {
  readonly type: string;
  readonly data?: Uint8Array;
  readonly fin?: boolean;
}

// The package does not export its decoder.
const { decodeRecord }: { decodeRecord(record: Uint8Array): Decoded[] } = await import(
  new URL("./frame.js", import.meta.resolve("@moq/qmux")).href
);

const USEFUL = ["reset_stream", "stop_sending", "connection_close", "application_close", "datagram"];

function decode(record: Uint8Array): Decoded[] | undefined {
  try {
    return decodeRecord(record);
  } catch {
    return undefined;
  }
}

/** Padding decodes as no frame. */
function purposeOf(frame: Decoded | undefined): Purpose {
  if (frame?.type === "transport_parameters") return "parameters";
  if (frame?.type === "stream" && frame.data!.length > 0) return "data";
  return frame && (frame.fin || USEFUL.includes(frame.type)) ? "useful" : "overhead";
}

/** What the library makes of a record's frames when it is given them singly. */
function decodeSingly(record: Uint8Array): Decoded[] | undefined {
  const frames = [];
  for (let start = 0; start < record.length;) {
    const frame = frameAt(record, start);
    if (!frame) return undefined;
    assert.ok(frame.end > start && frame.end <= record.length, "a frame ends outside its record");
    const decoded = decode(record.slice(start, frame.end));
    if (!decoded) return undefined;
    assert.ok(decoded.length <= 1, "two frames passed for one");
    // The intake withholds padding that begins with a zero. Any other would take the library quadratic time.
    if (decoded.length === 0 && record[start] !== 0) {
      assert.ok(frame.end - start <= 8, "a run of padding is hidden");
    }
    assert.equal(frame.purpose, purposeOf(decoded[0]));
    frames.push(...decoded);
    start = frame.end;
  }
  return frames;
}

/** Cutting a record into frames must change neither whether the library accepts it nor what it reads. */
export function qmux(dice: Dice): void {
  const valid = join([anyFrame(dice), ...dice.some(4, () => anyFrame(dice))]);
  for (const record of [valid, mutate(dice, valid)]) assert.deepEqual(decodeSingly(record), decode(record));
}
