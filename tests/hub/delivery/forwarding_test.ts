import assert from "node:assert/strict";
import { encodePairs, MAX_ID, Property, Status, TrackProperties } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";

const shapes = ({ streams }) => streams.map(({ ids, end }) => [ids, end]);
const text = ({ body }) => new TextDecoder().decode(body.payload);
const largest = async (rig) => (await rig.subscriber()).last("SUBSCRIBE_OK").params.largest;
const CURRENT_GROUP = { filter: { kind: "relative", groups: 1 } };
const UNKNOWN = encodePairs([{ type: 0x78, value: 5 }, { type: 0x3801, value: Uint8Array.of(1, 2) }]);

rigTestBothWays("streams overlap, and a FIN may come long after later streams", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const old = await rig.settled(publisher.subgroup(0).objects(0));
  const layer = await rig.settled(publisher.subgroup(0, { subgroup: 1 }).objects(1));
  await rig.settled(publisher.subgroup(1).objects(0).fin());
  old.objects(2, 4);
  layer.objects(3).fin();
  await rig.settle(60_000);
  assert.deepEqual(shapes(subscriber), [[[0, 2, 4], undefined], [[1, 3], "fin"], [[0], "fin"]]);
  await rig.settled(old.fin());
  assert.equal(subscriber.streams[0].end, "fin");
});

for (const slice of [1, 2, 7]) {
  rigTest(`Objects arrive alike when the publisher's bytes come ${slice} at a time`, async (rig) => {
    const [publisher, subscriber] = [await rig.publisher({}, { slice }), await rig.subscriber()];
    const payloads = ["a", "", "b".repeat(300)];
    const stream = publisher.subgroup(300);
    payloads.forEach((payload, index) => stream.object(index * 200, payload));
    await rig.settled(stream.fin());
    assert.deepEqual(shapes(subscriber), [[[0, 200, 400], "fin"]]);
    assert.deepEqual(subscriber.streams[0].objects.map(text), payloads);
  });
}

rigTestBothWays("half an Object raises Largest Object, but is neither forwarded nor cached", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher({}, { resets: true }), await rig.subscriber()];
  const stream = await rig.settled(publisher.subgroup(0).objects(0));
  const cached = rig.hub.cache.bytes;
  await rig.settled(stream.write(stream.encode(1, "x".repeat(100_000)).subarray(0, 50_000)));
  assert.deepEqual(await largest(rig), { group: 0, object: 1 });
  stream.reset();
  await rig.settle(6000);
  assert.deepEqual(shapes(subscriber), [[[0], rig.resets ? "reset" : "fin"]]);
  assert.equal(rig.hub.cache.bytes, cached);
});

rigTest("streams that are reset after 0 bytes and 1 byte do not hold up a Group", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const stubs = await rig.settled([publisher.peer.open(), publisher.peer.open().write(Uint8Array.of(0x10))]);
  for (const stub of stubs) stub.reset();
  await rig.settled(publisher.subgroup(0).objects(0, 1).fin());
  assert.deepEqual(shapes(subscriber), [[[0, 1], "fin"]]);
});

rigTest("Largest Object follows what the publisher reports, and never goes back", async (rig) => {
  const publisher = await rig.publisher({ largest: { group: 4, object: 1 } });
  assert.deepEqual(await largest(rig), { group: 4, object: 1 });
  publisher.send({ kind: "PUBLISH_STATE_NOTIFY", params: { largest: { group: 6, object: 0 } } });
  await rig.settled(publisher.subgroup(5).objects(0));
  assert.deepEqual(await largest(rig), { group: 6, object: 0 });
});

rigTestBothWays("Properties and statuses pass unchanged", async (rig) => {
  const publisher = await rig.publisher({}, { properties: new TrackProperties(UNKNOWN) });
  const [subscriber, bare] = [await rig.subscriber(), await rig.subscriber({ includeProperties: false })];
  const stream = publisher.subgroup(0, { hasProperties: true }).objects(0);
  stream.object(1, { properties: UNKNOWN }).object(2, { status: Status.END_OF_GROUP }).fin();
  await rig.settled(publisher.subgroup(1).object(0, { status: Status.END_OF_TRACK }).fin());
  const bodies = subscriber.streams.flatMap(({ objects }) => objects.map(({ body }) => body));
  assert.deepEqual(bodies.map(({ status }) => status), [0, 0, Status.END_OF_GROUP, Status.END_OF_TRACK]);
  assert.deepEqual(bodies.map(({ properties }) => [...properties]), [[], [...UNKNOWN], [], []]);
  assert.deepEqual(subscriber.last("SUBSCRIBE_OK").properties.bytes, UNKNOWN);
  assert.deepEqual(bare.last("SUBSCRIBE_OK").properties.pairs, []);
});

rigTestBothWays("the END_OF_GROUP bit goes out as a status Object only where a cut is a FIN", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  await rig.settled(publisher.subgroup(0, { endsGroup: true }).objects(0).fin());
  const [{ header, objects, end }] = subscriber.streams;
  assert.deepEqual([header.endsGroup, end], [rig.resets, "fin"]);
  assert.deepEqual(
    objects.map(({ id, body }) => [id, body.status]),
    rig.resets ? [[0, 0]] : [[0, 0], [1, Status.END_OF_GROUP]],
  );
});

rigTest("datagrams pass unchanged, and once", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const fields = { group: 1, object: 2, priority: 7, endsGroup: true };
  for (let i = 0; i < 2; i++) publisher.datagram(fields, { payload: Uint8Array.of(9), properties: UNKNOWN });
  await rig.settled(publisher.datagram({ group: 2, object: 0 }, { status: Status.END_OF_TRACK }));
  const [{ body, ...rest }, status, ...more] = subscriber.datagrams;
  assert.deepEqual(rest, { alias: subscriber.alias, ...fields });
  assert.deepEqual([body.payload, body.properties], [Uint8Array.of(9), UNKNOWN]);
  assert.deepEqual([status.body.status, more], [Status.END_OF_TRACK, []]);
});

rigTest("an omitted priority is the track's default", async (rig) => {
  const properties = new TrackProperties(encodePairs([{ type: Property.DEFAULT_PRIORITY, value: 17 }]));
  const publisher = await rig.publisher({}, { properties });
  const subscriber = await rig.subscriber({ includeProperties: false });
  await rig.settled(publisher.subgroup(0).objects(0));
  publisher.subgroup(1, { priority: 0 }).objects(0);
  await rig.settled(publisher.datagram({ group: 2, object: 0 }));
  assert.deepEqual(subscriber.streams.map(({ header }) => header.priority), [17, 0]);
  assert.equal(subscriber.datagrams[0].priority, 17);
});

rigTestBothWays("whoever joins an open Subgroup gets a well-formed stream", async (rig) => {
  const publisher = await rig.publisher();
  const stream = await rig.settled(publisher.subgroup(0, { subgroup: undefined }).objects(2, 3, 4));
  const [late, fromStart] = [await rig.subscriber(), await rig.subscriber(CURRENT_GROUP)];
  await rig.settled(stream.objects(5, 6).fin());
  const seen = ({ streams }) =>
    streams.map(({ header, ids, end }) => [header.subgroup, header.first, ids, end]);
  assert.deepEqual(seen(late), [[2, false, [5, 6], "fin"]]);
  assert.deepEqual(seen(fromStart), [[2, true, [2, 3, 4, 5, 6], "fin"]]);
});

rigTest("FIRST_OBJECT stays clear when the relay itself joined in the middle", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  await rig.settled(publisher.subgroup(0, { first: false }).objects(4));
  assert.equal(subscriber.streams[0].header.first, false);
});

rigTestBothWays("IDs keep all 64 bits", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
  const ids = [2 ** 53 - 1, 2n ** 53n, MAX_ID - 1n, MAX_ID];
  await rig.settled(publisher.subgroup(MAX_ID - 1n, { endsGroup: true }).objects(...ids).fin());
  const next = await rig.subscriber({ filter: { kind: "next" } });
  await rig.settled(publisher.subgroup(MAX_ID, { subgroup: MAX_ID }).objects(0).fin());
  assert.deepEqual(shapes(subscriber), [[ids, "fin"], [[0], "fin"]]);
  assert.deepEqual(next.last("SUBSCRIBE_OK").params.largest, { group: MAX_ID - 1n, object: MAX_ID });
  assert.deepEqual([next.locations, next.streams[0].header.subgroup], [[`${MAX_ID}/0`], MAX_ID]);
});

for (const draft of [20, 21, 22]) {
  rigTest(`a draft-${draft} publisher reaches every draft, itself included`, async (rig) => {
    const publisher = await rig.publisher({}, { draft });
    const peers = [publisher.peer, ...[20, 21, 22].map((draft) => rig.peer({ draft }))];
    const subscribers = await rig.settled(peers.map((peer) => peer.subscribe("live/video", CURRENT_GROUP)));
    await rig.settled(publisher.subgroup(0).objects(0, 1).fin());
    for (const { streams } of subscribers) assert.deepEqual(streams[0].objects.map(text), ["0/0", "0/1"]);
  });
}

rigTest("a library client sees what a scripted peer publishes", async (rig) => {
  await rig.publisher({ largest: { group: 3, object: 1 } });
  const client = await rig.client();
  assert.deepEqual(await rig.clock.run(client.status("live", "video")), { largest: { group: 3, object: 1 } });
});
