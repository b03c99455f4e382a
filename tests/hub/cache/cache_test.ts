import assert from "node:assert/strict";
import { Cache, Cached } from "../../../lib/hub/cache/cache.ts";
import { VirtualClock } from "../../support/network/virtual_clock.ts";

class Item extends Cached {}

/** A cache of 100 bytes and one second, whose owners note the names of what they lose. */
function setUp() {
  const clock = new VirtualClock();
  const cache = new Cache(clock, { size: 100, age: 1000 });
  const evicted = [];
  const owner = (keeping = false) => ({
    keeping,
    keeps() {
      return this.keeping;
    },
    evicted: ({ name }) => evicted.push(name),
    add(name, cost) {
      const item = Object.assign(new Item(this, cost), { name });
      cache.add(item);
      return item;
    },
  });
  return { clock, cache, evicted, owner };
}

Deno.test("the oldest item makes room, and one larger than the cache stays until the next", () => {
  const { cache, evicted, owner } = setUp();
  const log = owner();
  for (const name of "abc") log.add(name, 40);
  assert.deepEqual([evicted, cache.bytes], [["a"], 80]);
  log.add("huge", 500);
  assert.equal(cache.bytes, 500);
  log.add("d", 1);
  assert.deepEqual([evicted, cache.bytes], [["a", "b", "c", "huge"], 1]);
});

Deno.test("items expire in turn, and an empty cache has no timer", async () => {
  const { clock, evicted, owner } = setUp();
  owner().add("a", 1);
  await clock.advance(600);
  owner().add("b", 1);
  await clock.advance(500);
  assert.deepEqual(evicted, ["a"]);
  await clock.advance(500);
  assert.deepEqual([evicted, clock.pending], [["a", "b"], 0]);
});

Deno.test("a kept item outlasts age and traffic until its owner lets go", async () => {
  const { clock, cache, evicted, owner } = setUp();
  const keeper = owner(true);
  keeper.add("kept", 30);
  for (const name of "abc") owner().add(name, 40);
  await clock.advance(5000);
  assert.deepEqual(evicted, ["a", "b", "c"]);
  keeper.keeping = false;
  cache.reconsider(keeper);
  await clock.advance(250);
  assert.equal(cache.bytes, 0);
});

Deno.test("when kept items crowd the cache, whoever keeps the most loses its oldest", async () => {
  const { clock, evicted, owner } = setUp();
  const [modest, greedy] = [owner(true), owner(true)];
  modest.add("small", 10);
  for (const name of "abc") greedy.add(name, 30);
  await clock.advance(2000);
  owner().add("new", 20);
  assert.deepEqual(evicted, ["a"]);
});

Deno.test("an item is evicted only once, and closing stops the timer", () => {
  const { clock, cache, evicted, owner } = setUp();
  const [item] = [owner().add("a", 10), owner().add("b", 5)];
  cache.evict(item);
  cache.evict(item);
  cache.close();
  assert.deepEqual([evicted, cache.bytes, clock.pending], [["a"], 5, 0]);
});
