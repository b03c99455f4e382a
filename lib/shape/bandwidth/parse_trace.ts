/** From a trace file's content to a {@linkcode BandwidthTrace}. */

import { assertUtf8, textOfFile } from "../../text_file.ts";
import type { BandwidthTrace } from "../profile.ts";
import { parseCsvTrace } from "./csv.ts";
import { parseMahimahi } from "./mahimahi.ts";
import { assertTraceSize, type TraceFormat } from "./trace.ts";

/** The most bytes of CSV, which is slower to read. An hour with a row for each millisecond has about 50 MB. */
const MAX_CSV_BYTES = 64 * 2 ** 20;

/** How much of a file tells its format. */
const SAMPLE_BYTES = 64 * 1024;

/**
 * Reads a bandwidth trace: CSV of times and rates, or Mahimahi's format. Throws a RangeError that names the line
 * at fault.
 *
 * @example
 * ```ts
 * import { parseBandwidthTrace, parseProfile } from "@sluice/moqt";
 *
 * const toml = '[[bucket]]\nname = "link"\ntrace = "lte.csv"\n[[class]]\nname = "all"\nbucket = "link"';
 * const files = new Map([["lte.csv", "time (s),rate (Mbit/s)\n0,4\n10,0.5\n"]]);
 * const profile = parseProfile(toml, {
 *   loadTrace: (request) => parseBandwidthTrace(files.get(request.file) ?? "", request),
 * });
 * console.log(profile.buckets[0]?.trace?.times.at(-1)); // 20000
 * ```
 */
export function parseBandwidthTrace(content: Uint8Array | string, format: TraceFormat = {}): BandwidthTrace {
  assertTraceSize(content.length);
  const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
  assertUtf8(bytes);
  const sample = textOfFile(bytes.subarray(0, SAMPLE_BYTES));
  if (sample.includes("\0")) throw new RangeError("it is not text: unpack it, or save it as CSV");
  const [first] = /^[^\S\r\n]*[^#\s].*/m.exec(sample) ?? [];
  if (first === undefined) throw new RangeError("it has no data");
  if (/^\s*\d+(\.0{1,2})?\s*$/.test(first)) {
    const { timeUnit = 1, rateUnit, timeColumn, rateColumn } = format;
    if (timeUnit === 1 && (rateUnit ?? timeColumn ?? rateColumn) === undefined) return parseMahimahi(bytes);
    throw new RangeError("a file of one column is read as a Mahimahi trace, which takes no units or columns");
  }
  if (bytes.length > MAX_CSV_BYTES) {
    throw new RangeError(`a CSV trace may have ${MAX_CSV_BYTES / 2 ** 20} MiB`);
  }
  return parseCsvTrace(textOfFile(bytes), format);
}
