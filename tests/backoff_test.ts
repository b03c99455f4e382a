import assert from "node:assert/strict";
import { Backoff } from "../lib/backoff.ts";

function pauses(backoff, length) {
  return Array.from({ length }, () => {
    const pause = backoff.pause();
    backoff.count();
    return pause;
  });
}

Deno.test("a backoff starts with no pause, doubles up to the longest, and starts over when reset", () => {
  const backoff = new Backoff({ shortest: 50, longest: 300 });
  assert.deepEqual(pauses(backoff, 6), [0, 50, 100, 200, 300, 300]);
  backoff.reset();
  assert.deepEqual(pauses(backoff, 2), [0, 50]);
});

Deno.test("jitter cuts a pause by up to half, however many attempts have been made", () => {
  const drawn = pauses(new Backoff({ shortest: 100, longest: 100, jitter: true }), 2000).slice(1);
  assert.ok(drawn.every((pause) => pause >= 50 && pause <= 100));
  assert.ok(new Set(drawn).size > 1);
});
