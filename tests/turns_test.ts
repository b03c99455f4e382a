import assert from "node:assert/strict";
import { SLICE_STEPS, Turns } from "../lib/turns.ts";
import { VirtualClock } from "./support/network/virtual_clock.ts";

const owner = (errors = []) => ({
  guard(callback) {
    try {
      callback();
    } catch (error) {
      errors.push(error.message);
    }
  },
});

function* count(log, name, steps) {
  for (let step = 0; step < steps; step++) yield void log.push(name);
}

Deno.test("little work is done at once, and much in slices", async () => {
  const [clock, log] = [new VirtualClock(), []];
  Turns.of(clock).run(owner(), count(log, "small", 3));
  assert.deepEqual([log.length, clock.pending], [3, 0]);
  Turns.of(clock).run(owner(), count(log, "large", 10_000));
  assert.ok(log.length <= SLICE_STEPS);
  await clock.advance(1);
  assert.deepEqual([log.length, clock.pending], [10_003, 0]);
});

Deno.test("owners take turns, and each one's work keeps its order", async () => {
  const [clock, log, greedy] = [new VirtualClock(), [], owner()];
  const turns = Turns.of(clock);
  turns.run(greedy, count(log, "first", 10_000));
  turns.later(greedy, () => log.push("second"));
  turns.run(owner(), count(log, "other", 1));
  await clock.advance(1);
  assert.ok(log.indexOf("other") < SLICE_STEPS + 100);
  assert.equal(log.at(-1), "second");
});

Deno.test("work that throws is dropped, and the owner's next goes on", async () => {
  const [clock, log, errors] = [new VirtualClock(), [], []];
  const unlucky = owner(errors);
  Turns.of(clock).later(unlucky, () => assert.fail("broken"));
  Turns.of(clock).run(unlucky, count(log, "next", 1));
  await clock.advance(1);
  assert.deepEqual([errors, log], [["broken"], ["next"]]);
});
