/** What the formats of bandwidth traces have in common. */

import type { BandwidthTrace } from "../profile.ts";

/** The most bytes that a file may have. An hour of Mahimahi at 100 Mbit/s has 231 MB. */
export const MAX_TRACE_BYTES = 256 * 2 ** 20;

/** The longest that a trace may last. A longer one has most likely been read in the wrong unit. */
export const MAX_TRACE = { ms: 7 * 86_400_000, text: "7 days" } as const;

/** The time over which a trace's peak rate is taken. */
const PEAK_MS = 100;

/** What a profile says of a CSV trace, for a file that does not say it itself. */
export interface TraceFormat {
  /** The milliseconds in one unit of the times. */
  readonly timeUnit?: number;
  /** The bytes a second in one unit of the rates. */
  readonly rateUnit?: number;
  /** The heading of the column of times, or its number from 1. */
  readonly timeColumn?: string | number;
  /** The heading of the column of rates, or its number from 1. */
  readonly rateColumn?: string | number;
}

/** A trace that a profile's bucket names. */
export interface TraceRequest extends TraceFormat {
  /** The file, as the profile writes it. */
  readonly file: string;
}

/** Throws a RangeError if a file of this size is too large to be read. */
export function assertTraceSize(bytes: number): void {
  if (bytes > MAX_TRACE_BYTES) throw new RangeError(`a trace may have ${MAX_TRACE_BYTES / 2 ** 20} MiB`);
}

/** Bytes a second, over the whole trace. */
export function meanRateOf({ times, totals, unit }: BandwidthTrace): number {
  return totals.at(-1)! * unit / times.at(-1)! * 1000;
}

/** Bytes a second, in the trace's busiest stretch of 100 ms or a little more. */
export function peakRateOf(trace: BandwidthTrace): number {
  const { times, totals, unit } = trace;
  let [peak, since, before] = [0, 0, 0];
  for (let index = 0; index < times.length; index++) {
    if (times[index]! - since < PEAK_MS) continue;
    peak = Math.max(peak, (totals[index]! - before) / (times[index]! - since));
    since = times[index]!;
    before = totals[index]!;
  }
  return Math.max(peak * unit * 1000, meanRateOf(trace));
}

/** A piece of a file as a message shows it. */
export function excerpt(text: string): string {
  return JSON.stringify(text.length > 40 ? `${text.slice(0, 40)}...` : text);
}
