import assert from "node:assert/strict";
import { Sequencer } from "../../lib/client/sequencer.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";

function start(isBusy = () => false) {
  const clock = new VirtualClock();
  const sequencer = new Sequencer(clock, isBusy);
  const out = [];
  return { clock, sequencer, out, push: (lane, value, bytes = 1) => lane.push(() => out.push(value), bytes) };
}

Deno.test("a later Group waits for an earlier one to end, and is not read while it holds too much", async () => {
  const { sequencer, out, push } = start();
  const [later, earlier] = [sequencer.lane(2), sequencer.lane(1)];
  push(later, "later", 2 ** 21);
  const busy = later.busy();
  assert.ok(busy);
  push(earlier, "earlier");
  earlier.end();
  await busy;
  assert.deepEqual(out, ["earlier", "later"]);
});

Deno.test("a silent Group is passed over after a second, unless the application is behind", async () => {
  let behind = true;
  const { clock, sequencer, out, push } = start(() => behind);
  sequencer.lane(1);
  push(sequencer.lane(2), "later");
  await clock.advance(5000);
  assert.deepEqual(out, []);
  behind = false;
  await clock.advance(1000);
  assert.deepEqual(out, ["later"]);
});

Deno.test("a Group that was passed over loses nothing when a still earlier one begins", async () => {
  const { clock, sequencer, out, push } = start();
  const passed = sequencer.lane(5);
  push(sequencer.lane(6), 6);
  await clock.advance(1000);
  sequencer.lane(3);
  push(passed, 5);
  passed.end();
  sequencer.close();
  assert.deepEqual([out, clock.pending], [[6, 5], 0]);
});
