/** Tells a session's observer what becomes of the Objects in one Subgroup's queue. */

import type { SubgroupLog } from "../cache/subgroup_log.ts";
import type { Delivery } from "./delivery.ts";
import type { ObjectQueue, QueuedObject } from "./object_queue.ts";
import { fieldsOf, type FlowObservation, type ObjectFields, type Timing } from "./observation.ts";

/** Begins to report what the queue drops, unless the session has no observer. */
export function observeQueue(
  { name: track, sender: { alias }, sendLoop: { observation, clock } }: Delivery,
  log: SubgroupLog,
  queue: ObjectQueue,
): FlowObservation | undefined {
  if (!observation) return undefined;
  const waiting = () => queue.waiting.map((queued) => queuedFields(log, queued));
  const flow = observation.follow({ kind: "subgroup", track, alias }, clock.now(), waiting);
  queue.onDrop = (queued, cause) => flow.dropped(queuedFields(log, queued), cause);
  return flow;
}

/** The fields of a queued Object for a report. */
export function queuedFields(
  { group, subgroup }: SubgroupLog,
  { id, size, stats }: QueuedObject,
): ObjectFields {
  return fieldsOf({ group, subgroup, object: id, size }, stats);
}

/** When a queued Object became due. */
export function timingOf(
  { shapeClass: { delay, jitter = 0 }, since }: QueuedObject,
  storedAt: number,
): Timing {
  return { storedAt, delay, dueAt: Math.min(since, storedAt + delay + jitter) };
}
