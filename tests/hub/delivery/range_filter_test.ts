import assert from "node:assert/strict";
import { DoneCode, encodePairs, MAX_ID, Property, RequestCode } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
import { at, between, fetchFrom, itemsOf, JOIN } from "../fetch/support.ts";

const LEVEL = 0x78;
const only = (start, end = start, rest = {}) => ({ set: 0, ranges: [{ start, end }], ...rest });

/** Objects 0 to 5 alternate between Subgroup 0 at priority 10 and Subgroup 1 at 20. Object 6 is a datagram. */
function publishGroup(publisher, group = 0) {
  const level = (value) => encodePairs([{ type: LEVEL, value }]);
  const immutable = encodePairs([{ type: Property.IMMUTABLE, value: level(9) }]);
  publisher.subgroup(group, { priority: 10, hasProperties: true })
    .object(0, { properties: level(1) }).object(2, { properties: level(9) }).object(4, {
      properties: immutable,
    }).fin();
  publisher.subgroup(group, { subgroup: 1, priority: 20 }).objects(1, 3, 5).fin();
  publisher.datagram({ group, object: 6, priority: 20 });
}

const received = ({ streams, datagrams }) =>
  [...streams.flatMap(({ ids }) => ids), ...datagrams.map(({ object }) => object)].sort();

const CASES = {
  "a Subgroup filter": [{ subgroupFilters: [only(1)] }, [1, 3, 5]],
  "an Object ID filter with an open end": [{
    objectFilters: [{ set: 0, ranges: [{ start: 0, end: 1 }, { start: 4 }] }],
  }, [0, 1, 4, 5, 6]],
  "a priority filter": [{ priorityFilters: [only(15, 255)] }, [1, 3, 5, 6]],
  "an Object Property filter": [{ objectPropertyFilters: [only(5, 9, { property: LEVEL })] }, [2, 4]],
  "two filters in one set": [{ subgroupFilters: [only(0)], objectFilters: [only(2, 3)] }, [2]],
  "two sets": [{ subgroupFilters: [only(0)], objectFilters: [only(2, 3, { set: 1 })] }, [0, 2, 3, 4]],
};
for (const [what, [params, expected]] of Object.entries(CASES)) {
  rigTestBothWays(`${what} picks the same Objects live, in a FETCH and in a fill`, async (rig) => {
    const publisher = await rig.publisher();
    const live = await rig.subscriber(params);
    await rig.settled(publishGroup(publisher));
    const fetch = fetchFrom(rig, params);
    const inherited = await rig.subscriber({ ...JOIN, ...params });
    const own = await rig.subscriber({ ...JOIN, fill: { ...JOIN.fill, ...params } });
    assert.deepEqual(received(live), expected);
    for (const { end, header, ids } of live.streams) {
      const hasLast = ids.at(-1) >= 4;
      assert.deepEqual([end, header.first], [hasLast || !rig.resets ? "fin" : "reset", ids[0] < 2]);
    }
    for (const past of [fetch, inherited, own]) {
      assert.deepEqual(
        itemsOf(past),
        expected.map((id) => `0/${id}`),
      );
    }
  });
}

rigTest("an update replaces one kind of filter, removes it, or leaves it", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({ subgroupFilters: [only(0)], objectFilters: [only(0, 2)] });
  for (
    const [group, params] of [{ priority: 1 }, { objectFilters: [only(3, 5)] }, { subgroupFilters: [] }]
      .entries()
  ) {
    await rig.settled(subscriber.update(params));
    await rig.settled(publishGroup(publisher, group));
  }
  assert.deepEqual(subscriber.locations.sort(), ["0/0", "0/2", "1/4", "2/3", "2/4", "2/5"]);
});

rigTest("a filtered FETCH asks upstream without its filters, and calls nothing absent", async (rig) => {
  const publisher = await rig.publisher();
  publisher.peer.onRequest = (request) => request.refuse(RequestCode.INVALID_RANGE);
  publisher.subgroup(0, { endsGroup: true }).objects(0, 1).fin();
  await rig.settled(publisher.subgroup(2).objects(0));
  const fetch = await rig.settled(fetchFrom(rig, { objectFilters: [only(0)] }));
  assert.deepEqual(itemsOf(fetch), ["0/0", "unknown 1/*", "2/0"]);
  assert.deepEqual(publisher.peer.requests[0].messages[0].params, {
    ...between(at(1, 0), at(1)),
    descending: false,
  });
});

const many = (count) => ({
  objectFilters: [{ set: 0, ranges: Array.from({ length: count }, (_, id) => ({ start: id, end: id })) }],
});
const INVALID = {
  "a repeat within a set": { objectFilters: [only(1), only(2)] },
  "a priority above 255": { priorityFilters: [only(1, 256)] },
  "a Property that holds bytes": { objectPropertyFilters: [only(1, 1, { property: 0x79 })] },
  "more Ranges than SETUP allows": many(257),
};
for (const [what, params] of Object.entries(INVALID)) {
  rigTest(`${what} is an INVALID_FILTER wherever it stands`, async (rig) => {
    await rig.publisher();
    const updated = await rig.subscriber();
    updated.update(params);
    const requests = [
      await rig.subscriber(params),
      await rig.subscriber({ fill: params }),
      fetchFrom(rig, params),
      updated,
    ];
    await rig.settle();
    assert.deepEqual(requests.map(({ refusal }) => refusal), Array(4).fill(RequestCode.INVALID_FILTER));
    assert.equal(updated.last("PUBLISH_DONE").code, DoneCode.UPDATE_FAILED);
  });
}

rigTest(
  "as many Ranges as SETUP states are accepted, and one beyond 2^64 - 1 refuses only its request",
  async (rig) => {
    await rig.publisher();
    const peer = await rig.settled(rig.peer());
    const accepted = peer.subscribe(TRACK, many(peer.messages[0].maxFilterRanges));
    const overflowing = peer.subscribe(TRACK, { objectFilters: [only(MAX_ID, MAX_ID + 1n)] });
    await rig.settle();
    assert.deepEqual([accepted.kinds, overflowing.refusal, peer.closed], [
      ["SUBSCRIBE_OK"],
      RequestCode.INVALID_FILTER,
      undefined,
    ]);
  },
);

rigTestBothWays("an update also filters what is already queued", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({}, { maxStreams: 2 });
  const blocking = await rig.settled(publisher.subgroup(0).objects(0));
  await rig.settled(publisher.subgroup(0, { subgroup: 1 }).objects(1, 2, 3));
  await rig.settled(
    subscriber.update({ objectFilters: [{ set: 0, ranges: [{ start: 0, end: 1 }, { start: 3 }] }] }),
  );
  await rig.settled(blocking.fin());
  assert.deepEqual(subscriber.locations, ["0/0", "0/1", "0/3"]);
});
