import assert from "node:assert/strict";
import * as fc from "fast-check";
import { SendWindow } from "../../lib/shape/send_window.ts";

/** A window whose peer answered a ping at time 0. */
function opened(roundTrip = 40) {
  const window = new SendWindow();
  window.release(40_000, -roundTrip);
  window.answered(window.ask(-roundTrip), 0);
  return window;
}

/** A window that found a queue, and at 2,000 ms has seen it drain at `rate` bytes a millisecond. */
function limited(rate, roundTrip = 40) {
  const window = opened(roundTrip);
  const first = window.ask(0);
  window.release(rate * (2000 + roundTrip) - 40_000, 1999);
  const second = window.ask(1999);
  assert.deepEqual([window.state, window.room], ["draining", 0]);
  for (const ask of [first, second]) window.answered(ask, 2000);
  window.answered(window.ask(2000), 2000 + roundTrip);
  return window;
}

/** Releases bytes at `at`, and answers their receipt `took` later. */
function round(window, bytes, at, took) {
  window.release(bytes, at);
  window.answered(window.ask(at), at + took);
}

for (
  const [name, rate, roundTrip, size] of [
    ["the rate times the round trip and 80 ms", 250, 40, 30_000],
    ["two round trips on a long path", 250, 150, 75_000],
    ["never below its floor", 25, 40, 16_384],
  ]
) {
  Deno.test(`a limited window is ${name}`, () => assert.equal(limited(rate, roundTrip).size, size));
}

for (
  const [name, bytes, took, size] of [
    ["a slow source does not shrink it", 14_000, 70, 30_000],
    ["a slower link shrinks it", 48_000, 320, 18_000],
  ]
) {
  Deno.test(`over several rounds ${name}`, () => {
    const window = limited(250);
    for (let index = 0; index < 9; index++) round(window, bytes, 2100 + index * 320, took);
    assert.equal(window.size, size);
  });
}

Deno.test("one faster delivery grows a limited window", () => {
  const window = limited(250);
  round(window, 40_000, 2100, 40);
  assert.equal(window.size, 120_000);
});

Deno.test("there is no limit while the first receipt sits out slow start", () => {
  const window = opened(100);
  window.ask(0);
  window.release(4_000_000, 1200);
  window.ask(1200);
  assert.equal(window.room, Infinity);
});

Deno.test("the limit is lifted after five seconds without a queue", () => {
  const window = limited(250);
  round(window, 20_000, 6000, 40);
  assert.equal(window.state, "limited");
  round(window, 30_000, 7100, 40);
  assert.equal(window.room, Infinity);
});

Deno.test("a limited window pauses after a receipt for about as long as its bytes take", () => {
  const window = limited(250);
  window.release(14_375, 2100);
  window.ask(2100);
  assert.deepEqual([window.room, Math.round(window.resumesAt)], [0, 2129]);
  window.ask(window.resumesAt);
  assert.ok(window.room > 0);
});

Deno.test("the overdraft is renewed while a long queue drains", () => {
  const window = opened();
  window.ask(0);
  window.release(500_000, 1000);
  for (const now of [1000, 1001]) window.ask(now);
  window.release(9000, 1200);
  window.ask(1200);
  assert.equal(window.room, -9000);
  window.ask(1600);
  assert.equal(window.room, 0);
});

Deno.test("a large Object leaves the overdraft whole, and small ones use it up", () => {
  const window = limited(250);
  window.release(500_000, 2100);
  assert.equal(window.room, 0);
  window.release(160, 2101);
  assert.equal(window.room, -160);
});

Deno.test("whatever happens, a full window has a question outstanding", () => {
  const step = fc.record({
    kind: fc.constantFrom("release", "release", "answered", "answered", "answered", "unanswered"),
    amount: fc.integer({ min: 1, max: 100_000 }),
    pause: fc.oneof(fc.nat(50), fc.nat(3000)),
  });
  return fc.assert(
    fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => {
      const [window, out] = [new SendWindow(), []];
      let now = 0;
      for (const { kind, amount, pause } of steps) {
        now += pause;
        if (kind === "release") window.release(amount, now);
        else if (out.length > 0) window[kind](out.splice(amount % out.length, 1)[0], now);
        for (let ask; (ask = window.ask(now));) out.push(ask);
        assert.ok(window.room > 0 || out.length > 0);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});
