import assert from "node:assert/strict";
import { Sequencer } from "../../lib/client/sequencer.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";

function start(isBusy = () => false) {
  const clock = new VirtualClock();
  const sequencer = new Sequencer(clock, isBusy);
  const out = [];
  return {
    clock,
    sequencer,
    out,
    push: (stream, value, bytes = 1) => stream.push(() => out.push(value), bytes),
  };
}

Deno.test("a later Group waits for an earlier one to end, and is not read while it holds too much", async () => {
  const { sequencer, out, push } = start();
  const [later, earlier] = [sequencer.stream(2), sequencer.stream(1)];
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
  sequencer.stream(1);
  push(sequencer.stream(2), "later");
  await clock.advance(5000);
  assert.deepEqual(out, []);
  behind = false;
  await clock.advance(1000);
  assert.deepEqual(out, ["later"]);
});

Deno.test("a Group that was passed over loses nothing when a still earlier one begins", async () => {
  const { clock, sequencer, out, push } = start();
  const passed = sequencer.stream(5);
  push(sequencer.stream(6), 6);
  await clock.advance(1000);
  sequencer.stream(3);
  push(passed, 5);
  passed.end();
  sequencer.close();
  assert.deepEqual([out, clock.pending], [[6, 5], 0]);
});
