import assert from "node:assert/strict";
import { leftOver, peaks } from "../../tools/soak/footprint.ts";

const missed = (figures) => figures.filter(({ target }) => target?.met === false).map(({ name }) => name);
const reading = (rss, descriptors = 20, threads = 8) => ({ rss, descriptors, threads });

Deno.test("a soak allows RSS that rises and falls, and not RSS whose peaks keep rising", () => {
  const run = (...sizes) => missed(peaks(sizes.map((rss) => reading(rss))));
  assert.deepEqual(run(90, 150, 100, 160, 100, 158, 100, 162), []);
  assert.deepEqual(run(90, 150, 100, 160, 110, 170, 120, 180), ["Last peak over the earlier ones"]);
});

Deno.test("a soak misses its target for one descriptor or thread that is left", () => {
  assert.deepEqual(missed(leftOver(reading(90), reading(160, 18))), []);
  assert.deepEqual(missed(leftOver(reading(90), reading(90, 21))), ["File descriptors at the end"]);
  assert.deepEqual(missed(leftOver(reading(90), reading(90, 20, 9))), ["Threads at the end"]);
});
