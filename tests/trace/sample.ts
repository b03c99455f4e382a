/** Traces made by hand, for the reader's tests. */

import { FILE_SCHEMA, record, SLUICE_SCHEMA } from "../../lib/trace/format.ts";

/** A viewer that is sent an Object every `every` ms, each held for 100 ms, but for the one numbered `lost`. */
export function sampleTrace({ objects = 10, every = 100, lost = 3, name = "video" } = {}) {
  const track = { track_namespace: [{ value: "live" }], track_name: { value: name } };
  const events = [
    [0, "sluice:session_started", { session: 1, label: name }],
    [0, "moqt:control_message_parsed", { message: { type: "subscribe", request_id: 0, ...track } }],
    [0, "moqt:control_message_created", { message: { type: "subscribe_ok", request_id: 0, track_alias: 4 } }],
  ];
  for (let n = 0; n < objects; n++) {
    if (n === lost) {
      events.push([n * every, "sluice:object_dropped", { ...track, size: 1000, cause: "loss" }]);
    } else {
      events.push([n * every, "moqt:subgroup_object_created", { track_alias: 4, size: 1000 }]);
      events.push([n * every, "sluice:object_held", { ...track, held_for: 100, cause: "delay" }]);
    }
  }
  const tally = (objects) => ({ objects, bytes: objects * 1000 });
  const totals = { received: tally(0), sent: tally(objects - 1), dropped: tally(1), sheds: 0, timeouts: 0 };
  const counts = { events: events.length, events_omitted: 0 };
  events.push([objects * every, "sluice:session_ended", { close: "NO_ERROR", ...totals, ...counts }]);
  const trace = { event_schemas: [SLUICE_SCHEMA], common_fields: { reference_time: {} } };
  return record({ file_schema: FILE_SCHEMA, trace }) +
    events.map(([time, name, data]) => record({ time, name, data })).join("");
}
