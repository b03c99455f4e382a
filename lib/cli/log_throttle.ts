import type { LogRecord, Sink } from "@logtape/logtape";
import type { Clock } from "../clock.ts";

/** How many records of one template are let through in each period. */
const PER_PERIOD = 200;

const PERIOD_MS = 10_000;

/** Keeps peers from flooding the log. Each template has its own allowance, so one kind of line hides no other. */
export function throttled(sink: Sink, clock: Clock): Sink {
  const periods = new Map<string, { readonly ends: number; count: number }>();
  return (record: LogRecord) => {
    const template = String(record.rawMessage);
    const now = clock.now();
    if (now >= (periods.get(template)?.ends ?? now)) {
      periods.set(template, { ends: now + PERIOD_MS, count: 0 });
    }
    const period = periods.get(template)!;
    if (++period.count <= PER_PERIOD) return sink(record);
    if (period.count > PER_PERIOD + 1) return;
    clock.after(period.ends - now, () => {
      const omitted = period.count - PER_PERIOD;
      sink({
        ...record,
        category: ["sluice", "log"],
        timestamp: Date.now(),
        message: ["Left out ", omitted, " more lines of the form: ", template, ""],
        properties: { omitted, template },
      });
    });
  };
}
