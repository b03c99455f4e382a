import assert from "node:assert/strict";
import { Bucket } from "../../lib/shape/bucket.ts";
import type { BucketSpec } from "../../lib/shape/mod.ts";

const OUTAGE = [{ at: 100, rate: 0 }, { at: 600, rate: 2000 }];

/** Each bucket holds 1000 bytes and gains one a millisecond, unless its row says otherwise. */
const CASES: [
  string,
  Partial<BucketSpec>,
  taken: [bytes: number, at: number][],
  ask: number,
  ready: number,
][] = [
  ["starts full", {}, [], 1000, 0],
  ["refills at its rate", {}, [[1000, 0]], 250, 250],
  ["saves up no more than its burst", {}, [[1000, 0], [1000, 60_000]], 1, 60_001],
  ["lets an oversized Object go once it is full", {}, [[400, 0]], 5000, 400],
  ["pays off an oversized Object's debt", {}, [[5000, 0]], 100, 4100],
  ["with a rate of zero never refills", { rate: 0 }, [[1000, 0]], 1, Infinity],
  ["without a rate limits nothing", { rate: Infinity }, [[1e9, 0], [1e9, 5]], 1e9, 5],
  ["waits out a step of zero", { steps: OUTAGE }, [[1000, 0]], 300, 700],
  ["gains nothing during a step of zero", { steps: OUTAGE }, [[1000, 0], [100, 500]], 2, 601],
  ["keeps its last step", { steps: OUTAGE }, [[1000, 9000]], 1000, 9500],
  ["never refills after a last step of zero", { steps: [OUTAGE[0]!] }, [[1000, 0]], 101, Infinity],
  ["without a rate is limited from its first step", { rate: Infinity, steps: OUTAGE }, [[1000, 200]], 2, 601],
  ["starts over with its own rate", { steps: [OUTAGE[0]!], repeat: 1000 }, [[1000, 0]], 250, 2050],
  ["is ready at the very end of a stretch", { steps: [OUTAGE[0]!], repeat: 1000 }, [[1000, 0]], 300, 2100],
  [
    "that repeats nothing but zero never refills",
    { steps: [{ at: 0, rate: 0 }], repeat: 10 },
    [[1000, 0]],
    1,
    Infinity,
  ],
  [
    "counts a debt of many repeats at once",
    { steps: [{ at: 1, rate: 0 }], repeat: 2 },
    [[1e10, 0]],
    1000,
    2e10 - 1,
  ],
];

for (const [name, spec, taken, ask, ready] of CASES) {
  Deno.test(`a bucket ${name}`, () => {
    for (const origin of [0, 12_345]) {
      const bucket = new Bucket({ name: "link", rate: 1000, burst: 1000, ...spec }, origin);
      for (const [bytes, at] of taken) bucket.take(bytes, origin + at);
      const found = bucket.readyAt(ask) - origin;
      assert.ok(found === ready || Math.abs(found - ready) < 0.01, `${found}`);
    }
  });
}

Deno.test("steps still advance on a clock that has run for years", () => {
  const origin = 1e11 + 0.1;
  const steps = [{ at: 0.3, rate: 0 }, { at: 0.7, rate: 1000 }];
  const bucket = new Bucket({ name: "link", rate: 1000, burst: 1000, steps, repeat: 1.1 }, origin);
  bucket.take(1000, origin);
  bucket.take(700, origin + 1100);
  assert.ok(Math.abs(bucket.readyAt(700) - origin - 2200) < 2);
});
