import type { ClassView } from "../hub/mod.ts";
import type { Tally } from "../shape/mod.ts";
import { totalsOf } from "../trace/format.ts";

/** The part of a log line that shows the fields of {@linkcode totalFields}. */
export const TOTALS_TEXT = "received {receivedObjects} Objects ({receivedBytes} bytes), " +
  "sent {sentObjects} ({sentBytes} bytes), dropped {droppedObjects} ({droppedBytes} bytes), " +
  "{sheds} sheds, {timeouts} timeouts";

/** A session's totals as the fields of a log record, which are flat. */
export function totalFields(received: Tally, classes: readonly ClassView[]): Record<string, number> {
  const { sent, dropped, sheds, timeouts } = totalsOf(classes);
  return {
    receivedObjects: received.objects,
    receivedBytes: received.bytes,
    sentObjects: sent.objects,
    sentBytes: sent.bytes,
    droppedObjects: dropped.objects,
    droppedBytes: dropped.bytes,
    sheds,
    timeouts,
  };
}
