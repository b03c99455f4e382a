import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Heap } from "../../lib/heap.ts";
import { demanding, schedulerOf } from "./support.ts";

Deno.test("a heap gives what is left in it in order", () => {
  fc.assert(fc.property(fc.array(fc.tuple(fc.nat(50), fc.boolean()), { size: "medium" }), (entries) => {
    const heap = new Heap((a, b) => a.key - b.key);
    const items = entries.map(([key, stays]) => ({ key, stays, index: 0 }));
    for (const item of items) heap.add(item);
    for (const item of items) if (!item.stays) heap.remove(item);
    const keys = [];
    for (let first; (first = heap.first); heap.remove(first)) keys.push(first.key);
    assert.deepEqual(keys, items.filter(({ stays }) => stays).map(({ key }) => key).sort((a, b) => a - b));
  }));
});

/** Parks `count` streams, serves them all, and returns their order and how far each moved in the heaps. */
function serve(count, fieldsOf) {
  const scheduler = schedulerOf("");
  const { update } = Heap.prototype;
  const [woken, served] = [[], []];
  let moves = 0;
  Heap.prototype.update = function (item) {
    const { index } = item;
    update.call(this, item);
    moves += 1 + Math.abs(Math.log2((item.index + 1) / (index + 1)));
  };
  try {
    scheduler.setWindow(-Infinity);
    for (let id = 0; id < count; id++) {
      const stream = demanding(scheduler, "", { ...fieldsOf(id), since: id });
      scheduler.acquire(stream, 0).gate.wait(() => woken.push(stream));
    }
    scheduler.setWindow(Infinity);
    for (const stream of woken) {
      assert.equal(scheduler.acquire(stream, 0).when, "now");
      served.push(stream.since);
      scheduler.withdraw(stream);
    }
  } finally {
    Heap.prototype.update = update;
  }
  return { served, each: moves / count };
}

const ONE = { priority: 128, descending: true };

for (
  const [name, fieldsOf, reversed] of [
    ["subscriptions", () => ({}), false],
    ["Groups of one subscription", (group) => ({ requester: ONE, group }), true],
    ["Subgroups of one Group", (id) => ({ requester: ONE, subgroup: 10_000 - id }), true],
    [
      "priorities",
      (id) => ({ requester: ONE, subscriberPriority: id >> 8, publisherPriority: id & 255 }),
      false,
    ],
  ]
) {
  Deno.test(`10,000 ${name} are each woken once, in order, at a logarithmic cost`, () => {
    const { served, each } = serve(10_000, fieldsOf);
    assert.deepEqual(served, Array.from({ length: 10_000 }, (_, id) => reversed ? 9999 - id : id));
    assert.ok(each < 3 * Math.log2(10_000), `${each} moves each`);
  });
}
