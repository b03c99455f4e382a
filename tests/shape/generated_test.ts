import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Driver } from "./driver.ts";
import { demanding, schedulerOf, type Stream } from "./support.ts";

const RUNS = { seed: 22, numRuns: 400 };

const index = fc.nat(7);
const scenarios = fc.record({
  discipline: fc.constantFrom("fifo", "strict", "weighted"),
  lateness: fc.constantFrom(0, 1, 15, 60),
  buckets: fc.array(fc.record({ rate: fc.integer({ min: 1000, max: 500_000 }), burst: fc.nat(20_000) }), {
    minLength: 1,
    maxLength: 3,
  }),
  classes: fc.array(fc.record({ bucket: fc.nat(3), rank: fc.nat(2), weight: fc.nat(4) }), {
    minLength: 1,
    maxLength: 5,
  }),
  streams: fc.array(
    fc.record({ shapeClass: index, requester: fc.nat(2), priority: fc.nat(2), group: index }),
    {
      minLength: 1,
      maxLength: 8,
    },
  ),
  events: fc.array(
    fc.record({
      what: fc.constantFrom("offer", "offer", "offer", "offer", "wait", "wait", "toggle", "kill", "window"),
      stream: index,
      amount: fc.oneof(fc.integer({ min: 1, max: 1200 }), fc.integer({ min: 1, max: 40_000 })),
      races: fc.boolean(),
    }),
    { maxLength: 120, size: "max" },
  ),
});

type Scenario = typeof scenarios extends fc.Arbitrary<infer Value> ? Value : never;

/** Plays a scenario, calling `check` after each event that does not race the next. */
function play(
  scenario: Scenario,
  check: (driver: Driver, scheduler: ReturnType<typeof schedulerOf>) => void,
) {
  const { discipline, lateness, buckets, classes, events } = scenario;
  const scheduler = schedulerOf([
    `discipline = "${discipline}"\nqueue = { max_objects = 6 }`,
    ...buckets.map(({ rate, burst }, n) =>
      `[[bucket]]\nname = "${n}"\nrate = "${rate}B/s"\nburst = "${burst + 1}B"`
    ),
    ...classes.map(({ bucket, rank, weight }, n) =>
      `[[class]]\nname = "${n}"\nrank = ${rank}\nweight = ${weight + 1}\nmatch = { alias = ${n} }\n` +
      (bucket < buckets.length ? `bucket = "${bucket}"` : "")
    ),
  ].join("\n"));
  const requesters = [0, 1, 1].map((priority, n) => ({ priority, descending: n === 2 }));
  const streams = scenario.streams.map(({ shapeClass, requester, priority, group }) =>
    demanding(scheduler, `${shapeClass % classes.length}`, {
      requester: requesters[requester],
      publisherPriority: priority,
      group,
    })
  );
  for (const stream of streams) scheduler.withdraw(stream);

  const driver = new Driver(scheduler, lateness);
  const blocked = new Set<Stream>();
  for (const event of events) {
    const stream = streams[event.stream % streams.length]!;
    if (event.what === "offer") driver.offer(stream, event.amount);
    else if (event.what === "wait") driver.advance(event.amount / 100);
    else if (event.what === "kill") driver.kill(stream);
    else if (event.what === "window") scheduler.setWindow((event.amount - 300) * 20);
    else {
      driver.toggle(stream);
      if (!blocked.delete(stream)) blocked.add(stream);
    }
    driver.serve();
    if (!event.races) check(driver, scheduler);
  }
  for (const stream of blocked) driver.toggle(stream);
  scheduler.setWindow(Infinity);
  driver.advance(1e7);
  check(driver, scheduler);
  return { driver, scheduler };
}

Deno.test("no span of time carries more than rate x time + burst, but for one oversized Object's debt", async () => {
  await fc.assert(
    fc.property(scenarios, (scenario) => {
      const { driver, scheduler } = play(scenario, () => {});
      const madeUp = Math.min(scenario.lateness, 20);
      for (const { name, rate, burst } of scheduler.profile.buckets) {
        const sent = driver.released.filter(({ stream }) => stream.shapeClass.bucket === name);
        for (const [first, { at: start }] of sent.entries()) {
          let total = 0;
          for (const { at, bytes } of sent.slice(first)) {
            total += bytes;
            const span = Math.min(at - start + madeUp, at);
            assert.ok(total <= rate * span / 1000 + Math.max(burst, bytes) + 1e-3);
          }
        }
      }
    }),
    RUNS,
  );
});

Deno.test("no stream stays parked while it would be granted", async () => {
  await fc.assert(
    fc.property(scenarios, (scenario) => void play(scenario, (driver) => driver.assertNoneOverslept())),
    RUNS,
  );
});

Deno.test("offered = delivered + dropped + queued at all times, and every queue empties unprompted", async () => {
  await fc.assert(
    fc.property(scenarios, (scenario) => {
      const { scheduler } = play(scenario, (driver, { stats }) => {
        for (const [name, { offered, delivered, dropped, queued }] of stats) {
          assert.deepEqual(queued, driver.queued(name));
          for (const unit of ["objects", "bytes"] as const) {
            assert.equal(offered[unit], delivered[unit] + dropped[unit] + queued[unit]);
          }
        }
      });
      for (const [, { queued }] of scheduler.stats) assert.equal(queued.objects, 0);
    }),
    RUNS,
  );
});

Deno.test("weights share bytes and the rate is met, whatever the Objects' sizes", async () => {
  const share = fc.record({
    weight: fc.integer({ min: 1, max: 5 }),
    size: fc.integer({ min: 500, max: 9000 }),
  });
  await fc.assert(
    fc.property(fc.array(share, { minLength: 2, maxLength: 4 }), fc.nat(5), (shares, lateness) => {
      const scheduler = schedulerOf(`discipline = "weighted"
        queue = { max_objects = 10000, max_bytes = "1GB" }
        bucket = [{ name = "link", rate = "100kB/s", burst = "4kB" }]
        class = [${
        shares.map(({ weight }, n) =>
          `{ name = "${n}", bucket = "link", weight = ${weight}, match.alias = ${n} }`
        )
      }]`);
      const driver = new Driver(scheduler, lateness);
      for (const [n, { size }] of shares.entries()) {
        const stream = demanding(scheduler, `${n}`);
        for (let bytes = 0; bytes < 1e6; bytes += size) driver.offer(stream, size);
      }
      driver.advance(10_000);
      const sent = shares.map((_, n) => scheduler.stats.of(`${n}`).delivered.bytes);
      const perWeight = shares.map(({ weight }, n) => sent[n]! / weight);
      assert.ok(Math.max(...perWeight) - Math.min(...perWeight) <= 9000, `${perWeight}`);
      assert.ok(Math.abs(sent.reduce((sum, bytes) => sum + bytes) - 1e6) < 20_000, `${sent}`);
    }),
    { ...RUNS, numRuns: 40 },
  );
});
