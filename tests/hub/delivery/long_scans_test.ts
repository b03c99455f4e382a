import assert from "node:assert/strict";
import { TrackLog } from "../../../lib/hub/cache/track_log.ts";
import { RangeFilters } from "../../../lib/hub/delivery/range_filters.ts";
import { UpstreamFetch } from "../../../lib/hub/fetch/upstream_fetch.ts";
import { FetchCursor } from "../../../lib/hub/fetch/cursor.ts";
import { Body, encodePairs } from "../../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../../support/rig.ts";
import {
  acceptFetch,
  at,
  between,
  fetchesTo,
  fetchFrom,
  itemsOf,
  objectAt,
  respond,
  streamOf,
} from "../fetch/support.ts";
import { countCalls, queuedBytes } from "./counting.ts";
import { burst, range } from "./shaping.ts";

/** 256 sets, each of which passes one value from `first` on. */
const sets = (first, rest = {}) =>
  range(0, 256).map((set) => ({ set, ranges: [{ start: first + set, end: first + set }], ...rest }));

async function publishMany(rig, count) {
  const stream = burst((await rig.publisher()).subgroup(0), range(0, count), "x");
  await rig.settle();
  return stream;
}

rigTest(
  "a FETCH with 256 filter sets scans 30,000 Objects in slices, and another is served meanwhile",
  async (rig) => {
    await publishMany(rig, 30_000);
    using tests = countCalls(rig, RangeFilters.prototype, "passes");
    const scan = fetchFrom(rig, { objectFilters: sets(29_999) });
    const short = fetchFrom(rig, between(at(0, 0), at(0, 999)));
    let testsAtItsEnd;
    const { pass } = FetchCursor.prototype;
    FetchCursor.prototype.pass = function (location) {
      if (location.body && location.object === 999) testsAtItsEnd = tests.total;
      pass.call(this, location);
    };
    await rig.settle().finally(() => FetchCursor.prototype.pass = pass);
    assert.deepEqual([itemsOf(scan), itemsOf(short).length], [["0/29999"], 1000]);
    assert.equal(tests.total, 30_000);
    assert.ok(
      tests.most <= 1000 && testsAtItsEnd < 3000,
      `${tests.most} at once, ${testsAtItsEnd} before the end`,
    );
  },
);

rigTest("many FETCHes of one session share its slices", async (rig) => {
  await publishMany(rig, 200);
  using lookups = countCalls(rig, TrackLog.prototype, "covering");
  const peer = rig.peer();
  const fetches = range(0, 100).map(() => peer.fetch(TRACK, { objectFilters: sets(199).slice(0, 1) }));
  await rig.settle();
  for (const fetch of fetches) assert.deepEqual([itemsOf(fetch), streamOf(fetch).end], [["0/199"], "fin"]);
  assert.ok(
    lookups.most <= 1000 && lookups.total < 2 * 100 * 200,
    `${lookups.most} of ${lookups.total} at once`,
  );
  assert.equal(queuedBytes(rig), 0);
});

rigTest("a long run of holes is marked in slices", async (rig) => {
  const stream = (await rig.publisher()).subgroup(0);
  await rig.settled(burst(stream, range(0, 3000).map((id) => 2 * id), "x"));
  using lookups = countCalls(rig, TrackLog.prototype, "covering");
  const fetch = await rig.settled(fetchFrom(rig, { fillTimeout: 0, objectFilters: sets(10_000) }));
  assert.equal(itemsOf(fetch).length, 2999);
  assert.ok(lookups.most <= 1000, `${lookups.most} at once`);
});

rigTest("a subscriber's filter goes through a long Subgroup in slices", async (rig) => {
  const stream = await publishMany(rig, 5000);
  using tests = countCalls(rig, RangeFilters.prototype, "passes");
  const subscriber = await rig.subscriber({ ...between(at(0, 0)), objectFilters: sets(4999) });
  await rig.settled(stream.objects(5000).fin());
  assert.deepEqual([subscriber.locations, subscriber.streams[0].end], [["0/4999", "0/5000"], "fin"]);
  assert.ok(tests.most <= 1000 && tests.total === 5001, `${tests.most} of ${tests.total} at once`);
});

Deno.test("Properties are read once, however many sets test them", () => {
  const filters = RangeFilters.OPEN.revise({ objectPropertyFilters: sets(1000, { property: 0x78 }) });
  for (const [value, passes] of [[999, false], [1000, true], [1255, true], [1256, false]]) {
    const { properties } = new Body({ properties: encodePairs([{ type: 0x78, value }]) });
    let reads = 0;
    const body = {
      get properties() {
        return reads++, properties;
      },
    };
    assert.deepEqual([filters.passes({ ...objectAt(0, 0), body }), reads], [passes, 1]);
  }
});

Deno.test("Ranges that touch pass the value that they share", () => {
  const ranges = [{ start: 1, end: 3 }, { start: 3, end: 3 }, { start: 3, end: 4 }, { start: 7, end: 7 }, {
    start: 7,
  }];
  const filters = RangeFilters.OPEN.revise({ objectFilters: [{ set: 0, ranges }] });
  assert.deepEqual(range(0, 10).filter((id) => filters.passes(objectAt(0, id))), [1, 2, 3, 4, 7, 8, 9]);
});

rigTest("a FETCH finds one to share without asking each of the track's upstream FETCHes", async (rig) => {
  const publisher = await rig.publisher({ largest: at(1, 0) });
  using asked = countCalls(rig, UpstreamFetch.prototype, "approaches");
  const peer = rig.peer();
  for (const id of [...range(0, 300), 150]) peer.fetch(TRACK, between(at(0, 2 * id), at(0, 2 * id)));
  await rig.settle();
  assert.equal(fetchesTo(publisher.peer).length, 300);
  assert.ok(asked.total <= 10 * 300, `${asked.total} were asked`);
});

rigTest("responses that wait are not each woken by each Object that comes", async (rig) => {
  const publisher = await rig.publisher({ largest: at(1, 0) });
  const peer = rig.peer();
  const first = await rig.settled(peer.fetch(TRACK, between(at(0, 0), at(0, 299))));
  const others = await rig.settled(
    range(0, 300).map(() => peer.fetch(TRACK, between(at(0, 299), at(0, 299)))),
  );
  const [request] = fetchesTo(publisher.peer);
  acceptFetch(request, at(0, 299));
  const response = respond(request);
  using looks = countCalls(rig, FetchCursor.prototype, "peek");
  for (const id of range(0, 300)) {
    response.items(objectAt(0, id));
    await rig.settle(0.2);
  }
  response.fin();
  await rig.settle(50);
  assert.equal(itemsOf(first).length, 300);
  for (const other of others) assert.deepEqual(itemsOf(other), ["0/299"]);
  assert.ok(looks.total < 20 * 300, `${looks.total} looks`);
});
