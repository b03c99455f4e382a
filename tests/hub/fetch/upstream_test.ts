import assert from "node:assert/strict";
import { encodePairs, RequestCode, TrackProperties } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import {
  acceptFetch,
  at,
  between,
  fetchesTo,
  fetchFrom,
  itemsOf,
  objectAt,
  objectsOf,
  publishGroups,
  rangesAskedOf,
  respond,
  serve,
  streamOf,
} from "./support.ts";

/** A publisher that has announced the namespace, and serves these Objects by FETCH unless none are given. */
async function archive(rig, objects?, options?) {
  const peer = await rig.announcer();
  peer.onRequest = (request) => objects && serve(request, objects, options);
  return peer;
}

/** A live publisher that has sent Group 2 alone, and leaves FETCHes to the test. */
async function joinedLate(rig) {
  const publisher = await rig.publisher();
  publishGroups(publisher, [2], 1);
  return (await rig.settled(publisher)).peer;
}

rigTestBothWays("the front of a range and the holes in it are fetched once, and cached", async (rig) => {
  const publisher = await rig.publisher();
  publisher.peer.onRequest = (request) => serve(request, objectsOf([0, 1, 2, 4, 5], 2));
  publishGroups(publisher, [2, 5], 2);
  await rig.settle();
  const all = ["0/0", "0/1", "1/0", "1/1", "2/0", "2/1", "4/0", "4/1", "5/0", "5/1"];
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig))), all);
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig))), all);
  const holes = [between(at(0, 0), at(1)), between(at(3, 0), at(4))];
  assert.deepEqual(rangesAskedOf(publisher.peer), holes.map(({ filter }) => filter));
});

rigTest(
  "for a track that is not held, the answer is upstream's: its end, End Of Track and Properties",
  async (rig) => {
    const properties = new TrackProperties(encodePairs([{ type: 0x78, value: 7 }]));
    await archive(rig, objectsOf([3, 4], 2), { endOfTrack: true, properties });
    const fetch = await rig.settled(fetchFrom(rig, { descending: true }));
    const ok = fetch.last("FETCH_OK");
    assert.deepEqual([ok.end, ok.endOfTrack, ok.properties.bytes], [at(4, 1), true, properties.bytes]);
    assert.deepEqual([itemsOf(fetch), streamOf(fetch).end], [["4/0", "4/1", "3/0", "3/1"], "fin"]);
  },
);

rigTest("upstream's error is passed on once every publisher has refused", async (rig) => {
  const [first, second] = [await archive(rig), await archive(rig)];
  first.onRequest = (request) => request.refuse(RequestCode.DOES_NOT_EXIST);
  second.onRequest = (request) => request.refuse(RequestCode.UNAUTHORIZED);
  assert.equal((await rig.settled(fetchFrom(rig))).refusal, RequestCode.UNAUTHORIZED);
  second.onRequest = (request) => serve(request, objectsOf([0], 1));
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig))), ["0/0"]);
});

rigTest("with no live subscription, only the end of the range is asked for again", async (rig) => {
  const objects = objectsOf([0, 1, 2], 1);
  const peer = await archive(rig, objects);
  const range = between(at(0, 0), at(9));
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig, range))), ["0/0", "1/0", "2/0"]);
  objects.push(...objectsOf([3, 4, 5], 1));
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig, range))), [
    "0/0",
    "1/0",
    "2/0",
    "3/0",
    "4/0",
    "5/0",
  ]);
  assert.deepEqual(rangesAskedOf(peer), [range.filter, between(at(2, 0), at(9)).filter]);
});

rigTest("a relative range is reckoned from upstream's Largest Object", async (rig) => {
  await archive(rig, objectsOf([0, 1, 2], 1));
  const fetch = await rig.settled(fetchFrom(rig, { filter: { kind: "relative", groups: 2 } }));
  assert.deepEqual(itemsOf(fetch), ["1/0", "2/0"]);
});

for (const sameSession of [true, false]) {
  rigTest(
    `a publisher that starts over on ${sameSession ? "its" : "a new"} session shares nothing`,
    async (rig) => {
      const old = await archive(rig, objectsOf([0, 500], 1));
      await rig.settled(fetchFrom(rig));
      if (!sameSession) old.close();
      const peer = sameSession ? old : await archive(rig);
      peer.onRequest = (request) => serve(request, [objectAt(0, 0, "new")]);
      const { items } = streamOf(await rig.settled(fetchFrom(rig)));
      assert.deepEqual(items.map(({ body }) => new TextDecoder().decode(body.payload)), ["new"]);
    },
  );
}

rigTestBothWays("a hundred cold requests share one FETCH, and get each Object as it comes", async (rig) => {
  const peer = await archive(rig);
  const fetches = await rig.settled(Array.from({ length: 100 }, () => fetchFrom(rig)));
  const stream = respond(acceptFetch(fetchesTo(peer)[0], at(0, 1))).items(objectAt(0, 0));
  await rig.settle();
  for (const fetch of fetches) assert.deepEqual(itemsOf(fetch), ["0/0"]);
  stream.items(objectAt(0, 1)).fin();
  await rig.settle();
  for (const fetch of fetches) {
    assert.deepEqual([itemsOf(fetch), streamOf(fetch).end], [["0/0", "0/1"], "fin"]);
  }
  assert.equal(fetchesTo(peer).length, 1);
});

rigTest(
  "a shared FETCH is cancelled when its last waiter leaves, and later bytes are discarded",
  async (rig) => {
    const peer = await joinedLate(rig);
    const [first, second] = await rig.settled([fetchFrom(rig), fetchFrom(rig)]);
    const [upstream, ...others] = fetchesTo(peer);
    first.cancel();
    await rig.settle();
    assert.deepEqual([upstream.cancelled, others], [false, []]);
    second.peer.close();
    await rig.settle();
    assert.ok(upstream.cancelled);
    respond(upstream).items(objectAt(0, 0)).fin();
    await rig.settle();
    assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig, { fillTimeout: 0 }))), [
      "timed-out 1/*",
      "2/0",
    ]);
    assert.equal(fetchesTo(peer).length, 1);
  },
);

const STRAYS = {
  "an Object beyond the range": [objectAt(0, 1), objectAt(7, 0)],
  "a repeated Object": [objectAt(0, 1), objectAt(0, 1)],
  "an End of Range that goes back": [objectAt(0, 1), { ...at(0, 0), cause: "absent" }],
};
for (const [what, items] of Object.entries(STRAYS)) {
  rigTest(`${what} ends the upstream FETCH and reaches nobody`, async (rig) => {
    const peer = await joinedLate(rig);
    const fetch = await rig.settled(fetchFrom(rig));
    const [upstream] = fetchesTo(peer);
    respond(acceptFetch(upstream, at(1))).items(...items);
    await rig.settle();
    assert.deepEqual(itemsOf(fetch), ["0/1", "unknown 1/*", "2/0"]);
    assert.ok(upstream.cancelled);
  });
}

rigTest("upstream's unknown ranges and its reset are unknown downstream, and not cached", async (rig) => {
  const peer = await joinedLate(rig);
  const fetch = await rig.settled(fetchFrom(rig));
  const stream = respond(acceptFetch(fetchesTo(peer)[0], at(1))).items(
    { ...at(0, 4), cause: "unknown" },
    objectAt(0, 5),
  );
  await rig.settle();
  stream.reset();
  await rig.settle();
  assert.deepEqual(itemsOf(fetch), ["unknown 0/4", "0/5", "unknown 1/*", "2/0"]);
  await rig.settled(fetchFrom(rig));
  assert.deepEqual(rangesAskedOf(peer)[1], between(at(0, 0), at(0, 4)).filter);
});

rigTest("what lies beyond upstream's End Location is not taken to be absent", async (rig) => {
  const peer = await joinedLate(rig);
  peer.onRequest = (request) => serve(request, objectsOf([0], 1));
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig))), ["0/0", "unknown 1/*", "2/0"]);
});

rigTest(
  "two seconds of upstream's silence time the missing range out, and the cached rest follows",
  async (rig) => {
    const peer = await joinedLate(rig);
    const fetch = await rig.settled(fetchFrom(rig));
    await rig.settle(1500);
    respond(fetchesTo(peer)[0]).items(objectAt(0, 0));
    await rig.settle(1900);
    assert.deepEqual(itemsOf(fetch), ["0/0"]);
    await rig.settle(200);
    assert.deepEqual([itemsOf(fetch), streamOf(fetch).end], [["0/0", "timed-out 1/*", "2/0"], "fin"]);
  },
);

rigTest("FILL_TIMEOUT bounds the sum of a request's waits", async (rig) => {
  const publisher = await rig.publisher();
  publisher.peer.onRequest = (request) =>
    rig.clock.after(300, () => serve(request, objectsOf([0, 1, 2, 3, 4, 5], 1)));
  publishGroups(publisher, [1, 3, 5], 1);
  await rig.settle();
  const fetch = fetchFrom(rig, { fillTimeout: 500 });
  await rig.settle(520);
  const afterGroup = (group) => [`${group}/0`, `absent ${group}/*`, `timed-out ${group + 1}/*`];
  assert.deepEqual(itemsOf(fetch), ["0/0", ...afterGroup(1), ...afterGroup(3), "5/0"]);
  assert.equal(fetchesTo(publisher.peer).length, 2);
});

rigTest("a cold request that upstream leaves unanswered is refused with TIMEOUT", async (rig) => {
  const peer = await archive(rig);
  const [none, brief, plain] = [{ fillTimeout: 0 }, { fillTimeout: 300 }, {}].map((params) =>
    fetchFrom(rig, params)
  );
  for (const [ms, expected] of [[20, 1], [300, 2], [1700, 3]]) {
    await rig.settle(ms);
    assert.equal(
      [none, brief, plain].filter(({ refusal }) => refusal === RequestCode.TIMEOUT).length,
      expected,
    );
  }
  assert.ok(fetchesTo(peer)[0].cancelled);
});

rigTest(
  "a slow subscriber holds upstream back, runs down no timeout and gets more than the cache holds",
  async (rig) => {
    const objects = Array.from({ length: 100 }, (_, object) => objectAt(0, object, "x".repeat(50_000)));
    await archive(rig, objects);
    const fetch = fetchFrom(rig, { fillTimeout: 500 }, { rate: 100_000, streamWindow: 100_000 });
    await rig.settle(60_000);
    assert.deepEqual(itemsOf(fetch), objects.map(({ object }) => `0/${object}`));
  },
  { cache: { size: 2 * 2 ** 20 }, slice: 65_536 },
);

for (const how of ["NOT_SUPPORTED", "a reset"]) {
  rigTest(`a publisher that refuses FETCH with ${how} is asked by a fill from then on`, async (rig) => {
    const peer = await archive(rig);
    peer.onRequest = (request) => {
      const [{ kind, params }] = request.messages;
      if (kind === "FETCH") {
        return how === "a reset" ? request.cancel() : request.refuse(RequestCode.NOT_SUPPORTED);
      }
      respond(request.accept({ largest: at(5, 1) })).items(...objectsOf([params.fill.filter.start.group], 2))
        .fin();
    };
    for (const group of [5, 3]) {
      const fetch = await rig.settled(fetchFrom(rig, between(at(group, 0), at(group))));
      assert.deepEqual(itemsOf(fetch), [`${group}/0`, `${group}/1`]);
    }
    assert.deepEqual(peer.requests.map(({ kinds }) => kinds[0]), ["FETCH", "SUBSCRIBE", "SUBSCRIBE"]);
    assert.ok(peer.requests.slice(1).every(({ cancelled }) => cancelled));
  });
}
