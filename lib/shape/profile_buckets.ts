/** From a profile's `[[bucket]]` tables to BucketSpecs. */

import { meanRateOf, peakRateOf, type TraceRequest } from "./bandwidth/trace.ts";
import type { BandwidthTrace, BucketSpec } from "./profile.ts";
import type { ProfileFault } from "./profile_faults.ts";
import type { WrittenBucket } from "./profile_schema.ts";

/**
 * A bucket that names no burst holds `ms` at its highest rate, and at least a few packets. With a trace it holds `ms`
 * at the mean rate, since a short peak would buy enough to hide an outage, and `peakMs` at the peak, to keep up with it.
 */
const DEFAULT_BURST = { ms: 50, peakMs: 5, least: 4096 } as const;

const RATE_KEYS = ["rate", "steps", "repeat"] as const;
const FORMAT_KEYS = ["time_unit", "rate_unit", "time_column", "rate_column"] as const;

/** Gives the trace that a bucket names, or throws an error that says why it cannot. */
export type TraceLoader = (request: TraceRequest) => BandwidthTrace;

/** The buckets, and what is wrong with their traces. */
export function bucketsOf(
  tables: readonly WrittenBucket[],
  loadTrace: TraceLoader | undefined,
): { buckets: BucketSpec[]; faults: ProfileFault[] } {
  const faults: ProfileFault[] = [];
  const buckets = tables.map((written, index) => {
    const refuse = (key: string, message: string) => faults.push({ path: ["bucket", index, key], message });
    const { trace: file } = written;
    for (const key of file === undefined ? FORMAT_KEYS : RATE_KEYS) {
      if (written[key] === undefined) continue;
      refuse(
        key,
        file === undefined ? "there is no trace to read" : "cannot be used with a trace, which sets the rate",
      );
    }
    if (file === undefined) return stepped(written);
    try {
      if (loadTrace) return traced(written, loadTrace(requestOf(written, file)));
      refuse(
        "trace",
        "a profile that is given as text cannot read files: put it in --profile-dir, or give parseProfile a loadTrace",
      );
    } catch (error) {
      if (!(error instanceof Error)) throw error;
      refuse("trace", `${file}: ${error.message}`);
    }
    return stepped({ name: written.name });
  });
  return { buckets, faults };
}

function requestOf(written: WrittenBucket, file: string): TraceRequest {
  const { time_unit: timeUnit, rate_unit: rateUnit, time_column: timeColumn, rate_column: rateColumn } =
    written;
  return { file, timeUnit, rateUnit, timeColumn, rateColumn };
}

function stepped({ name, rate, burst, steps, repeat }: WrittenBucket): BucketSpec {
  const highest = (steps ?? []).reduce((most, step) => Math.max(most, step.rate), rate ?? 0);
  return {
    name,
    rate: rate ?? Infinity,
    burst: burst ?? burstOf(highest * DEFAULT_BURST.ms / 1000),
    ...steps && { steps },
    ...repeat !== undefined && { repeat },
  };
}

function traced({ name, burst }: WrittenBucket, trace: BandwidthTrace): BucketSpec {
  const rate = meanRateOf(trace);
  const usual = Math.max(rate * DEFAULT_BURST.ms, peakRateOf(trace) * DEFAULT_BURST.peakMs) / 1000;
  return { name, rate, burst: burst ?? burstOf(usual), trace };
}

function burstOf(bytes: number): number {
  return Math.max(Math.round(bytes), DEFAULT_BURST.least);
}
