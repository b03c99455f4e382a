import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Cache, Cached } from "../lib/hub/cache/cache.ts";
import { Budget } from "../lib/threads/budget.ts";
import { LocalCounter, SharedCounter } from "../lib/threads/counter.ts";
import { VirtualClock } from "./support/network/virtual_clock.ts";

const MiB = 2 ** 20;

Deno.test("two threads' counters count as one does", () => {
  const steps = fc.array(fc.tuple(fc.nat(1), fc.nat(200), fc.boolean()), { maxLength: 500 });
  fc.assert(
    fc.property(steps, (changes) => {
      const memory = SharedCounter.allocate();
      const [threads, exact] = [[new SharedCounter(memory), new SharedCounter(memory)], new LocalCounter()];
      for (const [thread, number, leaves] of changes) {
        const key = String(number);
        const change = leaves && exact.add(key, 0) > 0 ? -1 : 1;
        assert.equal(threads[thread].add(key, change), exact.add(key, change));
      }
    }),
    { seed: 1, numRuns: 20 },
  );
});

Deno.test("a thread's cache may fill the whole size, and gives back what another thread needs", async () => {
  const clock = new VirtualClock();
  const memory = Budget.allocate(2);
  const caches = [0, 1].map((index) =>
    new Cache(clock, { size: 16 * MiB, age: 60_000 }, new Budget(memory, index))
  );
  const owner = { keeps: () => false, evicted() {} };
  const fill = (cache, count) =>
    Array.from({ length: count }, () => cache.add(new class extends Cached {}(owner, MiB)));
  const sizes = () => caches.map(({ bytes }) => bytes / MiB);
  fill(caches[0], 30);
  assert.deepEqual(sizes(), [16, 0]);
  fill(caches[1], 3);
  await clock.advance(300);
  assert.deepEqual(sizes(), [13, 3]);
  fill(caches[1], 30);
  await clock.advance(300);
  assert.deepEqual(sizes(), [8, 8]);
  for (const cache of caches) cache.close();
});
