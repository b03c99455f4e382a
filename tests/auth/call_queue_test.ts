import assert from "node:assert/strict";
import { CallQueue } from "../../lib/auth/call_queue.ts";
import { rigTest } from "../support/rig.ts";

/** A queue whose calls take 100 ms, with the addresses of those that began and the count of those that got no turn. */
function queueOn({ clock }, limits) {
  const queue = new CallQueue(clock, limits);
  const tally = {
    begun: [],
    refused: 0,
    call(address, signal = new AbortController().signal) {
      const call = () => new Promise((resolve) => (tally.begun.push(address), clock.after(100, resolve)));
      queue.run(call, { address, signal }).catch(() => tally.refused++);
    },
  };
  return tally;
}

rigTest("Of ten thousand calls a few begin, a few more wait, and none waits for long", async (rig) => {
  const tally = queueOn(rig, { inFlight: 4, waiting: 50, wait: 250 });
  for (let count = 0; count < 10_000; count++) tally.call("a");
  await rig.clock.advance(50);
  assert.deepEqual([tally.begun.length, tally.refused], [4, 9946]);
  await rig.clock.advance(1000);
  assert.deepEqual([tally.begun.length, tally.refused], [12, 9988]);
  for (let count = 0; count < 5; count++) tally.call("a");
  assert.equal(tally.begun.length, 16);
  await rig.clock.advance(1000);
});

rigTest(
  "Addresses take turns, and a call that is withdrawn frees a place only if it was waiting",
  async (rig) => {
    const tally = queueOn(rig, { inFlight: 1, waiting: 50, wait: 5000 });
    const gone = new AbortController();
    for (const address of "xy") tally.call(address, gone.signal);
    for (const address of "aaabcb") tally.call(address);
    gone.abort();
    await rig.clock.advance(50);
    assert.deepEqual(tally.begun, ["x"]);
    await rig.clock.advance(1000);
    assert.equal(tally.begun.join(""), "xabcaba");
  },
);
