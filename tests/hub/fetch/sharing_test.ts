import assert from "node:assert/strict";
import { Status } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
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
  respond,
  serve,
  streamOf,
} from "./support.ts";

const CURRENT = { filter: { kind: "relative", groups: 1 } };

/** A publisher that has announced the namespace, and leaves its requests to the test. */
async function archive(rig) {
  const peer = await rig.announcer();
  peer.onRequest = () => {};
  return peer;
}

for (const answersFirst of [true, false]) {
  const begins = answersFirst ? "FETCH_OK" : "an Object";
  rigTest(`a successor that begins with ${begins} does not fill its predecessor's hole`, async (rig) => {
    const old = await rig.publisher();
    publishGroups(old, [1], 1);
    const successor = await archive(rig);
    const fetch = await rig.settled(fetchFrom(rig));
    old.peer.close();
    await rig.settle();
    for (const request of fetchesTo(successor)) {
      if (answersFirst) await rig.settled(acceptFetch(request, at(0)));
      respond(request).items(objectAt(0, 0, "new")).fin();
    }
    await rig.settle();
    assert.deepEqual(itemsOf(fetch), ["unknown 0/*", "1/0"]);
  });
}

rigTest("a contradiction in an old incarnation leaves the new one alone", async (rig) => {
  const old = await rig.publisher();
  publishGroups(old, [1], 1);
  await rig.settle();
  await rig.settled(fetchFrom(rig));
  const stream = respond(acceptFetch(fetchesTo(old.peer)[0], at(0)));
  old.subgroup(0, { first: false }).object(1, "one").fin();
  await rig.settle();
  old.done();
  await rig.settle();
  await rig.publisher();
  const subscriber = await rig.subscriber();
  await rig.settled(stream.items(objectAt(0, 1, "another")));
  assert.deepEqual(subscriber.kinds, ["SUBSCRIBE_OK"]);
});

rigTest("answers that overtake each other are not taken for a restart", async (rig) => {
  const peer = await archive(rig);
  await rig.settled([fetchFrom(rig), fetchFrom(rig, CURRENT)]);
  const [first, second] = fetchesTo(peer);
  await rig.settled(serve(second, objectsOf([0, 1], 1)));
  await rig.settled(serve(first, objectsOf([0], 1)));
  const cached = await rig.settled(fetchFrom(rig, { ...CURRENT, fillTimeout: 0 }));
  assert.deepEqual(itemsOf(cached), ["1/0"]);
});

rigTest("an old answer about the track's end is not given to a new request", async (rig) => {
  const peer = await archive(rig);
  await rig.settled(fetchFrom(rig, CURRENT));
  const stream = respond(acceptFetch(fetchesTo(peer)[0], at(0, 9)));
  for (const object of [0, 1, 2]) {
    stream.items(objectAt(0, object));
    await rig.settle(1000);
  }
  peer.onRequest = (request) => serve(request, objectsOf([1], 1));
  assert.deepEqual(itemsOf(await rig.settled(fetchFrom(rig, CURRENT))), ["1/0"]);
});

rigTest("a range's end that was evicted while its front was fetched is fetched again", async (rig) => {
  const peer = await archive(rig);
  const objects = [...objectsOf([0], 4), ...objectsOf([1], 1)];
  peer.onRequest = (request) => serve(request, objects);
  await rig.settled(fetchFrom(rig, between(at(1, 0))));
  objects.push(objectAt(1, 1));
  const fetch = fetchFrom(rig);
  peer.onRequest = (request) => request.messages[0].params.filter.start.group > 0 && serve(request, objects);
  await rig.settle();
  const stream = respond(acceptFetch(fetchesTo(peer).at(-1), at(0)));
  for (const object of objectsOf([0], 4)) {
    await rig.settle(1000);
    stream.items(object);
  }
  await rig.settled(stream.fin());
  assert.deepEqual(itemsOf(fetch), ["0/0", "0/1", "0/2", "0/3", "1/0", "1/1"]);
}, { cache: { age: 1000 } });

for (const last of [2, 3]) {
  rigTest(`an ascending FETCH of Groups 2 to ${last} makes no lower Group unknown`, async (rig) => {
    const publisher = await rig.publisher({ largest: at(4, 0) });
    await rig.settled(fetchFrom(rig, between(at(2, 0), at(last))));
    const fetch = await rig.settled(fetchFrom(rig, { ...between(at(0, 0), at(2)), descending: true }));
    publisher.peer.onRequest = (request) => serve(request, objectsOf([0, 1, 4], 1));
    respond(acceptFetch(fetchesTo(publisher.peer)[0], at(last))).items({ ...at(2), cause: "unknown" });
    await rig.settle();
    assert.deepEqual(itemsOf(fetch).slice(-2), ["1/0", "0/0"]);
  });
}

rigTest("End of Track counts where the Group's end is known already", async (rig) => {
  const publisher = await rig.publisher();
  publishGroups(publisher, [0], 2);
  await rig.settle();
  publisher.subgroup(0, { subgroup: 1 }).object(2, { status: Status.END_OF_TRACK }).fin();
  await rig.settle();
  assert.ok((await rig.settled(fetchFrom(rig))).last("FETCH_OK").endOfTrack);
});

rigTestBothWays("a fill that fails before it has stream credit still opens", async (rig) => {
  const publisher = await rig.publisher();
  const other = await rig.settled(publisher.peer.publish("live/other"));
  publisher.subgroup(0, { first: false }).object(1, "one").fin();
  const peer = rig.peer({ maxStreams: 2 });
  await rig.settled(peer.subscribe("live/other"));
  const hog = await rig.settled(other.subgroup(0).object(0));
  const subscriber = await rig.settled(peer.subscribe(TRACK, { filter: { kind: "next" }, fill: CURRENT }));
  publisher.done();
  await rig.settle();
  const announcer = publisher.peer;
  await rig.settled(announcer.announce("live"));
  announcer.onRequest = (request) => serve(request, [objectAt(0, 1, "another")]);
  await rig.settled(fetchFrom(rig, between(at(0, 1))));
  await rig.settled(hog.fin());
  assert.deepEqual([itemsOf(subscriber), streamOf(subscriber)?.end], [["unknown 0/1"], "fin"]);
  assert.equal(subscriber.last("PUBLISH_DONE").streams, 1);
});
