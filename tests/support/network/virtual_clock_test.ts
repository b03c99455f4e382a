import assert from "node:assert/strict";
import { VirtualClock } from "./virtual_clock.ts";

const sleep = (clock, ms) => new Promise((resolve) => clock.after(ms, resolve));

Deno.test("timers run in time order, the older first on a tie, and only when due", async () => {
  const clock = new VirtualClock();
  const ran = [];
  for (const [name, ms] of Object.entries({ a: 20, b: 10, c: 20, d: -5, e: 31 })) {
    clock.after(ms, () => ran.push(`${name}@${clock.now()}`));
  }
  assert.deepEqual(ran, []);
  await clock.advance(30);
  assert.deepEqual(ran, ["d@0", "b@10", "a@20", "c@20"]);
  assert.equal(clock.now(), 30);
  assert.equal(clock.pending, 1);
});

Deno.test("a cancelled timer neither runs nor counts, and a late cancel does nothing", async () => {
  const clock = new VirtualClock();
  const cancelled = clock.after(1, () => assert.fail("ran"));
  const kept = clock.after(2, () => {});
  cancelled.cancel();
  cancelled.cancel();
  assert.equal(clock.pending, 1);
  await clock.advance(2);
  kept.cancel();
  assert.equal(clock.pending, 0);
});

Deno.test("long promise chains settle before and after each timer", async () => {
  const clock = new VirtualClock();
  const times = [];
  (async () => {
    for (let round = 0; round < 3; round++) {
      for (let i = 0; i < 5000; i++) await null;
      times.push(clock.now());
      await sleep(clock, 10);
    }
  })();
  await clock.advance(20);
  assert.deepEqual(times, [0, 10, 20]);
});

Deno.test("run stops at the time when the promise settles and passes on its outcome", async () => {
  const clock = new VirtualClock();
  clock.after(500, () => {});
  assert.equal(await clock.run(sleep(clock, 40).then(() => "done")), "done");
  await assert.rejects(clock.run(sleep(clock, 2).then(() => assert.fail("broke"))), /broke/);
  assert.equal(clock.now(), 42);
});

Deno.test("run fails when the limit passes first", async () => {
  const clock = new VirtualClock();
  await assert.rejects(clock.run(sleep(clock, 101), 100), /within 100 ms of virtual time/);
  await assert.rejects(clock.run(new Promise(() => {})), /within 60000 ms/);
});

Deno.test("an error in a timer's callback fails the advance", async () => {
  const clock = new VirtualClock();
  clock.after(1, () => assert.fail("broke"));
  await assert.rejects(clock.advance(1), /broke/);
});

Deno.test("100,000 scattered timers run in order, each at its time", async () => {
  const clock = new VirtualClock();
  const times = [];
  for (let i = 0; i < 100_000; i++) clock.after(i * 7919 % 100_000, () => times.push(clock.now()));
  await clock.advance(100_000);
  assert.equal(times.length, 100_000);
  assert.ok(times.every((time, index) => time === index));
});
