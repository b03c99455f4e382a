/** Metrics as plain data, which can cross threads and be added up. */

import { Distribution } from "../../meter.ts";

interface Sample {
  readonly value: number;
  readonly labels?: Record<string, string | number>;
  readonly metricName?: string;
}

/** A metric as prom-client's registry reads it. The counts live in the hub, which must not pay for labels. */
export interface Family {
  readonly name: string;
  readonly type: "gauge" | "counter" | "histogram";
  readonly help: string;
  readonly values: readonly Sample[];
}

/** A counter if its name ends in `_total`, and otherwise a gauge. */
export function family(name: string, help: string, values: number | readonly Sample[]): Family {
  const type = name.endsWith("_total") ? "counter" : "gauge";
  return { name, help, type, values: typeof values === "number" ? [{ value: values }] : values };
}

/** Durations, in seconds. */
export function histogram(name: string, help: string, { counts, sum }: Distribution): Family {
  const bounds = [...Distribution.BOUNDS.map((ms) => ms / 1000), "+Inf"];
  let total = 0;
  const buckets = bounds.map((le, index) => ({
    metricName: `${name}_bucket`,
    labels: { le },
    value: total += counts[index]!,
  }));
  const totals = [{ metricName: `${name}_sum`, value: sum / 1000 }, {
    metricName: `${name}_count`,
    value: total,
  }];
  return { name, help, type: "histogram", values: [...buckets, ...totals] };
}

/** Adds up the samples that have the same name and labels. */
export function sumFamilies(families: readonly Family[]): Family[] {
  return [...Map.groupBy(families, ({ name }) => name).values()].map((parts) => {
    const samples = parts.flatMap(({ values }) => values);
    const series = Map.groupBy(samples, ({ metricName, labels }) => JSON.stringify([metricName, labels]));
    const values = [...series.values()].map((same) => ({
      ...same[0],
      value: same.reduce((sum, { value }) => sum + value, 0),
    }));
    return { ...parts[0]!, values };
  });
}
