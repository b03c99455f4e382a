import assert from "node:assert/strict";
import { throttled } from "../../lib/cli/log_throttle.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";

Deno.test("a flood of one line is cut to 200 in 10 s, is counted, and hides no other line", async () => {
  const clock = new VirtualClock();
  const lines = [];
  const sink = throttled(({ message }) => lines.push(message.join("")), clock);
  const flood = (count) => {
    for (let peer = 0; peer < count; peer++) {
      sink({ rawMessage: "Refused {peer}", message: ["Refused ", peer] });
    }
  };
  flood(5000);
  sink({ rawMessage: "Draining", message: ["Draining"] });
  await clock.advance(9999);
  assert.deepEqual(lines.splice(0).slice(199), ["Refused 199", "Draining"]);
  await clock.advance(1);
  assert.deepEqual(lines.splice(0), ["Left out 4800 more lines of the form: Refused {peer}"]);
  flood(200);
  assert.deepEqual([lines.length, clock.pending], [200, 0]);
});
