import assert from "node:assert/strict";
import { DATAGRAM, type Demand, FILL, type Gate, type Scheduler } from "../../lib/shape/mod.ts";
import { demanding, meta, schedulerOf } from "./support.ts";

function twoClasses(discipline: string): Scheduler {
  return schedulerOf(`discipline = "${discipline}"
    class = [{ name = "high", rank = 2, weight = 3, match.alias = 0 }, { name = "low", rank = 1 }]`);
}

/** The indices of the streams that are granted, when each always has more to send. */
function grants(scheduler: Scheduler, streams: Demand[], count: number): string {
  const next = () => streams.findIndex((stream) => scheduler.acquire(stream, 0).when === "now");
  return Array.from({ length: count }, next).join("");
}

function starved(scheduler: Scheduler, stream: Demand, now = 0): Gate {
  const verdict = scheduler.acquire(stream, now);
  assert.equal(verdict.when, "starved");
  return verdict.gate;
}

const ADMISSIONS: [string, objects: number, queued: number, bytes: number, fits: boolean][] = [
  ["takes an Object that fills it exactly", 2, 600, 400, true],
  ["refuses one byte more", 2, 600, 401, false],
  ["refuses one Object more", 3, 3, 1, false],
  ["takes any Object when it is empty", 0, 0, 1e6, true],
  ["takes nothing behind an oversized Object", 1, 1e6, 0, false],
];

for (const [name, objects, queued, bytes, fits] of ADMISSIONS) {
  Deno.test(`a queue ${name}`, () => {
    const scheduler = schedulerOf('queue = { max_bytes = "1kB", max_objects = 3 }');
    assert.equal(scheduler.admit(scheduler.classify(meta()), { objects, bytes: queued }, bytes), fits);
  });
}

Deno.test("strict serves the higher rank, whatever the priorities", () => {
  const scheduler = twoClasses("strict");
  const streams = [demanding(scheduler, "low", { publisherPriority: 0 }), demanding(scheduler, "high")];
  assert.equal(grants(scheduler, streams, 3), "111");
});

Deno.test("fifo serves the class whose Object has waited longest", () => {
  const scheduler = twoClasses("fifo");
  const streams = [demanding(scheduler, "high", { since: 2 }), demanding(scheduler, "low", { since: 1 })];
  assert.equal(grants(scheduler, streams, 1), "1");
});

Deno.test("weighted shares bytes, not Objects", () => {
  const scheduler = twoClasses("weighted");
  const streams = [demanding(scheduler, "high", { bytes: 3000 }), demanding(scheduler, "low")];
  assert.equal(grants(scheduler, streams, 6), "010101");
});

Deno.test("under weighted an idle class saves nothing up", () => {
  const scheduler = twoClasses("weighted");
  const busy = demanding(scheduler, "high", { bytes: 3000 });
  grants(scheduler, [busy], 100);
  assert.equal(grants(scheduler, [busy, demanding(scheduler, "low")], 6), "101010");
});

const subscriber = (priority: number) => ({ requester: { priority, descending: false } });
const [UP, DOWN] = [false, true].map((descending) => ({ requester: { priority: 128, descending } }));

const PRECEDENCE: [string, first: Partial<Demand>, second: Partial<Demand>][] = [
  ["the subscriber's priority comes before the publisher's", subscriber(1), { publisherPriority: 0 }],
  ["a fill's own priority counts", { ...UP, subscriberPriority: 1, group: 9 }, { ...UP }],
  ["the publisher's priority comes before the Group", { ...UP, publisherPriority: 1, group: 9 }, { ...UP }],
  ["ascending order sends the older Group", { ...UP, group: 1, subgroup: 9 }, { ...UP, group: 2 }],
  ["descending order sends the newer Group", { ...DOWN, group: 2n ** 60n }, { ...DOWN, group: 2 }],
  ["the lower Subgroup goes first", { ...DOWN, subgroup: 1 }, { ...DOWN, subgroup: 2 }],
  ["a datagram goes before its Group's streams", { ...UP, subgroup: DATAGRAM }, { ...UP }],
  ["a fill goes before its Group's datagrams", { ...UP, subgroup: FILL }, { ...UP, subgroup: DATAGRAM }],
  ["a fill in the other order yields", { ...UP, group: 9 }, { ...UP, subgroup: FILL, yields: true }],
];

for (const [name, first, second] of PRECEDENCE) {
  Deno.test(`${name}, within a class and between equal ranks`, () => {
    for (const other of ["a", "b"]) {
      const scheduler = schedulerOf('class = [{ name = "a", match.alias = 0 }, { name = "b" }]');
      const streams = [demanding(scheduler, "a", second), demanding(scheduler, other, first)];
      assert.equal(grants(scheduler, streams, 2), "11");
    }
  });
}

Deno.test("subscriptions of equal priority take turns", () => {
  const scheduler = schedulerOf("");
  assert.equal(grants(scheduler, [0, 1, 2].map((group) => demanding(scheduler, "", { group })), 6), "012012");
});

Deno.test("an empty bucket names the time to come back at", () => {
  const scheduler = schedulerOf(`bucket = [{ name = "b", rate = "10kB/s", burst = "1kB" }]
    class = [{ name = "all", bucket = "b" }]`);
  const stream = demanding(scheduler, "all");
  assert.deepEqual([0, 99, 100].map((now) => scheduler.acquire(stream, now)), [
    { when: "now" },
    { when: "later", at: 100 },
    { when: "now" },
  ]);
});

Deno.test("a rival's withdrawal opens the Gate, and the next wait gets a fresh one", () => {
  const scheduler = twoClasses("strict");
  const [low, high] = [demanding(scheduler, "low"), demanding(scheduler, "high")];
  const gate = starved(scheduler, low);
  grants(scheduler, [high], 3);
  assert.equal(gate.isOpen, false);
  scheduler.withdraw(high);
  assert.equal(gate.isOpen, true);
  scheduler.demand(high);
  assert.equal(starved(scheduler, low).isOpen, false);
});

Deno.test("a full window starves all but small Objects, until it has room", () => {
  const scheduler = twoClasses("strict");
  scheduler.setWindow(0);
  const gate = starved(scheduler, demanding(scheduler, "low", { bytes: 5000 }));
  const small = demanding(scheduler, "high", { bytes: 200 });
  assert.equal(scheduler.acquire(small, 0).when, "now");
  scheduler.withdraw(small);
  assert.equal(gate.isOpen, false);
  scheduler.setWindow(1);
  assert.equal(gate.isOpen, true);
});

Deno.test("streams that yield the window to another bucket's do not wake each other", () => {
  const scheduler = schedulerOf(`bucket = [{ name = "a" }, { name = "b" }]
    class = [
      { name = "high", bucket = "a", rank = 2, match.alias = 0 },
      { name = "middle", bucket = "b", rank = 1, match.alias = 1 },
      { name = "low" },
    ]`);
  scheduler.setWindow(1e6);
  const [high, middle, low] = ["high", "middle", "low"].map((name) => demanding(scheduler, name));
  const gates = [starved(scheduler, middle!), starved(scheduler, low!)];
  scheduler.demand(low!);
  assert.deepEqual(gates.map(({ isOpen }) => isOpen), [false, false]);
  scheduler.withdraw(high!);
  assert.deepEqual(gates.map(({ isOpen }) => isOpen), [true, false]);
});
