import assert from "node:assert/strict";
import { TrackEvents } from "../../lib/relay/track_events.ts";

/** The events that come of these reports: `+` a start, a number an end after so many Objects, and `!` a restart. */
function eventsAfter(reports) {
  const told = [];
  const tracks = new TrackEvents(({ type, received }) =>
    told.push(type === "track.start" ? "+" : received.objects)
  );
  for (const report of reports.split(" ")) {
    const isRunning = report.startsWith("+");
    const event = {
      type: isRunning ? "track.start" : "track.end",
      received: { objects: Number(report) || 0, bytes: 0 },
    };
    if (report === "!") tracks.restarted("key");
    else tracks.turned({ key: "key", isRunning, event });
  }
  return told.join(" ");
}

Deno.test("a track that moves between threads is one run, with all that it received", () => {
  assert.equal(eventsAfter("+ + 3 20"), "+ 23");
  assert.equal(eventsAfter("+ +3 3 23"), "+ 23");
  assert.equal(eventsAfter("+ 3 + 20"), "+ 3 + 20");
});

Deno.test("a restart across threads is an end and a start, in whatever order the threads report", () => {
  for (const reports of ["+ + ! 3 20", "+ + 3 ! 20", "+ 3 ! + 20", "+ 3 + ! 20"]) {
    assert.equal(eventsAfter(reports), "+ 3 + 20", reports);
  }
});

Deno.test("a restart on one thread does not make a later move a restart", () => {
  assert.equal(eventsAfter("+ 3 + ! + 5 20"), "+ 3 + 25");
});
