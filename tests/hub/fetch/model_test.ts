import assert from "node:assert/strict";
import * as fc from "fast-check";
import { add, compare, earlier, RequestCode } from "../../../lib/wire/mod.ts";
import { Rig } from "../../support/rig.ts";
import {
  acceptFetch,
  at,
  between,
  fetchFrom,
  objectAt,
  respond,
  select,
  serve,
  streamOf,
} from "./support.ts";

const place = fc.record({ group: fc.nat(5), object: fc.nat(5) });
const request = fc.record({
  a: place,
  b: place,
  wholeGroup: fc.boolean(),
  descending: fc.boolean(),
  pause: fc.nat(3),
});
const scenario = fc.record({
  base: fc.constantFrom(0, 2 ** 53 - 3, 2n ** 64n - 6n),
  places: fc.uniqueArray(place, {
    selector: ({ group, object }) => `${group}/${object}`,
    minLength: 1,
    maxLength: 20,
  }),
  /** How many of them, in their random order, the relay sees live. With none it has no subscription. */
  live: fc.nat(20),
  upstream: fc.array(fc.constantFrom("serves", "serves", "refuses", "silent", "breaks", "doubts"), {
    minLength: 1,
  }),
  size: fc.constantFrom(5000, 2 ** 20),
  resets: fc.boolean(),
  requests: fc.array(request, { minLength: 1, maxLength: 4 }),
});

function misbehave(how, request, objects) {
  const { filter, descending } = request.messages[0].params;
  const range = { start: filter.start, end: earlier(filter.end, objects.at(-1)) };
  const [first, ...rest] = select(objects, range, descending);
  if (how === "refuses") return request.refuse(RequestCode.INTERNAL_ERROR);
  if (how === "silent") return;
  if (how === "serves" || !first) return serve(request, objects);
  const stream = respond(acceptFetch(request, range.end));
  if (how === "doubts") {
    stream.items({ group: first.group, object: first.object, cause: "unknown" }, ...rest).fin();
  } else stream.items(first);
}

/** Every Object of the model is either sent or lies in a range that is marked as missing, and nothing else is sent. */
function compareWithModel(items, expected, descending) {
  const order = (a, b) => descending && a.group !== b.group ? compare(b, a) : compare(a, b);
  const rest = [...expected];
  items.forEach((item, index) => {
    assert.ok(index === 0 || order(items[index - 1], item) < 0, "items are out of order");
    if (item.body) return assert.deepEqual([item, item.body.payload], [rest[0], rest.shift().body.payload]);
    while (item.cause !== "absent" && rest.length > 0 && order(rest[0], item) <= 0) rest.shift();
  });
  assert.deepEqual(rest, [], "Objects were passed off as absent");
}

Deno.test("FETCH agrees with a plain list, whatever the arrival order, eviction, range and upstream", async () => {
  await fc.assert(
    fc.asyncProperty(scenario, async ({ base, places, live, upstream, size, resets, requests }) => {
      const rig = new Rig({ resets, cache: { size, age: 4000 } });
      const lift = ({ group, object }) => at(add(base, group), object);
      const arrivals = places.map(lift).map(({ group, object }) => ({
        ...objectAt(group, object),
        subgroup: object,
      }));
      const objects = arrivals.toSorted(compare);
      const publisher = live > 0 ? await rig.publisher({ largest: objects.at(-1) }) : undefined;
      const peer = publisher?.peer ?? await rig.announcer();
      let asked = 0;
      peer.onRequest = (request) => misbehave(upstream[asked++ % upstream.length], request, objects);
      for (const { group, object } of arrivals.slice(0, live)) {
        publisher.subgroup(group, { subgroup: object }).object(object).fin();
        await rig.settle(1);
      }

      const fetches = [];
      for (const { a, b, wholeGroup, descending, pause } of requests) {
        const [start, last] = [lift(a), lift(b)].sort(compare);
        const range = { start, end: wholeGroup ? at(last.group) : last };
        fetches.push({
          range,
          descending,
          fetch: fetchFrom(rig, { ...between(start, range.end), descending }),
        });
        await rig.settle([0, 3, 100, 5000][pause]);
      }
      await rig.settle(10_000);

      const healthy = upstream.every((how) => how === "serves");
      for (const { range, descending, fetch } of fetches) {
        const beyond = compare(range.start, objects.at(-1)) > 0;
        if (beyond) assert.notEqual(fetch.refusal, undefined);
        else if (healthy || live > 0) assert.equal(fetch.refusal, undefined);
        if (fetch.refusal !== undefined) continue;
        const { end } = fetch.last("FETCH_OK");
        const stream = streamOf(fetch);
        assert.equal(stream.end, "fin");
        compareWithModel(stream.items, select(objects, { start: range.start, end }, descending), descending);
        if (healthy) assert.equal(compare(end, earlier(range.end, objects.at(-1))), 0);
        if (healthy && size > 5000) assert.deepEqual(stream.items.filter((item) => !item.body), []);
      }
      await rig.drain();
    }),
    { seed: 4, numRuns: 1000 },
  );
});
