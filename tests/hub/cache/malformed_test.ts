import assert from "node:assert/strict";
import { DoneCode, encodePairs, Property, RequestCode, Status } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../../support/rig.ts";
import {
  acceptFetch,
  at,
  fetchesTo,
  fetchFrom,
  itemsOf,
  objectAt,
  respond,
  streamOf,
} from "../fetch/support.ts";

const END_OF_GROUP = { status: Status.END_OF_GROUP };
const END_OF_TRACK = { status: Status.END_OF_TRACK };
const { IMMUTABLE, PRIOR_GROUP_GAP, PRIOR_OBJECT_GAP } = Property;
const pairs = (...list) => encodePairs(list.map(([type, value]) => ({ type, value })));
const withProperties = (p, [group, object], ...list) =>
  p.subgroup(group, { subgroup: object, hasProperties: true }).object(object, { properties: pairs(...list) });

/** What a publisher sends first, and what then makes its track malformed. */
const CASES = {
  "a second priority in a Subgroup": [
    (p) => p.subgroup(5).objects(0),
    (p) => p.subgroup(5, { priority: 1 }).objects(1),
  ],
  "an Object after a Subgroup's FIN": [
    (p) => p.subgroup(5).objects(0).fin(),
    (p) => p.subgroup(5).objects(1),
  ],
  "two ends of a Subgroup": [(p) => p.subgroup(5).objects(0, 1).fin(), (p) => p.subgroup(5).objects(0).fin()],
  "an Object after End of Group": [
    (p) => p.subgroup(5).objects(0).object(1, END_OF_GROUP),
    (p) => p.subgroup(5, { subgroup: 1 }).objects(4),
  ],
  "an Object after a FIN that ended the Group": [
    (p) => p.subgroup(5, { endsGroup: true }).objects(0).fin(),
    (p) => p.datagram({ group: 5, object: 3 }),
  ],
  "an Object after the Group's last datagram": [
    (p) => p.datagram({ group: 5, object: 0, endsGroup: true }),
    (p) => p.datagram({ group: 5, object: 1 }),
  ],
  "a Group's last datagram below an Object": [
    (p) => p.datagram({ group: 5, object: 3 }),
    (p) => p.datagram({ group: 5, object: 1, endsGroup: true }),
  ],
  "End of Group below an Object": [
    (p) => p.datagram({ group: 5, object: 3 }),
    (p) => p.subgroup(5).object(1, END_OF_GROUP),
  ],
  "an Object after End of Track": [
    (p) => p.subgroup(5).object(0, END_OF_TRACK),
    (p) => p.subgroup(9).objects(0),
  ],
  "a copy with another payload": [(p) => p.subgroup(5).objects(0), (p) => p.subgroup(5).object(0, "other")],
  "a copy in another Subgroup": [
    (p) => p.subgroup(5).objects(0),
    (p) => p.subgroup(5, { subgroup: 1 }).objects(0),
  ],
  "a copy as a datagram": [
    (p) => p.subgroup(5).objects(0),
    (p) => p.datagram({ group: 5, object: 0 }, "5/0"),
  ],
  "a copy with other Immutable Properties": [
    (p) => withProperties(p, [5, 0], [IMMUTABLE, pairs([2, 1])]),
    (p) => withProperties(p, [5, 0], [IMMUTABLE, pairs([2, 2])]),
  ],
  "a mandatory Track Property on an Object": [() => {}, (p) => withProperties(p, [5, 0], [0x4000, 1])],
  "Immutable Properties within themselves": [
    () => {},
    (p) => withProperties(p, [5, 0], [IMMUTABLE, pairs([IMMUTABLE, pairs()])]),
  ],
  "Immutable Properties that cannot be parsed": [
    () => {},
    (p) => withProperties(p, [5, 0], [IMMUTABLE, Uint8Array.of(1)]),
  ],
  "two Prior Group ID Gaps": [
    () => {},
    (p) => withProperties(p, [5, 0], [PRIOR_GROUP_GAP, 1], [PRIOR_GROUP_GAP, 1]),
  ],
  "a Prior Object ID Gap above the ID": [() => {}, (p) => withProperties(p, [5, 2], [PRIOR_OBJECT_GAP, 3])],
  "Prior Group ID Gaps that differ": [
    (p) => withProperties(p, [5, 0], [PRIOR_GROUP_GAP, 1]),
    (p) => withProperties(p, [5, 1], [PRIOR_GROUP_GAP, 2]),
  ],
  "a prior gap over an Object": [
    (p) => p.subgroup(3).objects(0),
    (p) => withProperties(p, [5, 0], [PRIOR_GROUP_GAP, 2]),
  ],
  "an Object in a prior gap": [
    (p) => withProperties(p, [5, 0], [PRIOR_GROUP_GAP, 2]),
    (p) => p.subgroup(3).objects(0),
  ],
};

for (const [what, [before, fault]] of Object.entries(CASES)) {
  rigTest(`${what} ends the track as malformed, and is neither forwarded nor cached`, async (rig) => {
    const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
    await rig.settled(before(publisher));
    const count = () => subscriber.locations.length + subscriber.datagrams.length;
    const sent = count();
    assert.deepEqual(subscriber.kinds, ["SUBSCRIBE_OK"]);
    await rig.settled(fault(publisher));
    assert.equal(subscriber.last("PUBLISH_DONE").code, DoneCode.MALFORMED_TRACK);
    assert.deepEqual([count(), publisher.cancelled, publisher.peer.closed], [sent, true, undefined]);
    assert.notEqual((await rig.settled(fetchFrom(rig))).refusal, undefined);
  });
}

rigTestBothWays(
  "a malformed Object in an upstream FETCH breaks off responses and subscriptions",
  async (rig) => {
    const [publisher, subscriber] = [await rig.publisher({ largest: at(0, 1) }), await rig.subscriber()];
    const fetch = await rig.settled(fetchFrom(rig));
    const stream = await rig.settled(
      respond(acceptFetch(fetchesTo(publisher.peer)[0], at(0, 1))).items(objectAt(0, 0)),
    );
    await rig.settled(stream.items(objectAt(0, 1, { properties: pairs([0x4000, 1]) })));
    assert.equal(subscriber.last("PUBLISH_DONE").code, DoneCode.MALFORMED_TRACK);
    assert.deepEqual(
      [itemsOf(fetch), streamOf(fetch).end],
      rig.resets ? [["0/0"], "reset"] : [["0/0", "unknown 0/1"], "fin"],
    );
  },
);

rigTest("an Object that a FETCH had left out is dropped, and the track goes on", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher({ largest: at(0, 1) }), await rig.subscriber()];
  publisher.peer.onRequest = (request) => respond(acceptFetch(request, at(0, 1))).items(objectAt(0, 1)).fin();
  await rig.settled(fetchFrom(rig));
  await rig.settled([publisher.datagram({ group: 0, object: 0 }), publisher.subgroup(1).objects(0)]);
  assert.deepEqual([subscriber.datagrams, subscriber.locations, subscriber.kinds], [[], ["1/0"], [
    "SUBSCRIBE_OK",
  ]]);
});

rigTest("an Object beyond the End of Track that a FETCH_OK gave makes the track malformed", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher({ largest: at(0, 0) }), await rig.subscriber()];
  await rig.settled(fetchFrom(rig));
  const [request] = fetchesTo(publisher.peer);
  await rig.settled(
    respond(acceptFetch(request, at(0, 0), { endOfTrack: true })).items(objectAt(0, 0)).fin(),
  );
  await rig.settled(publisher.subgroup(1).objects(0));
  assert.deepEqual([subscriber.locations, subscriber.last("PUBLISH_DONE")?.code], [
    [],
    DoneCode.MALFORMED_TRACK,
  ]);
});

rigTest("a FETCH that waits for its answer is refused when the track turns out malformed", async (rig) => {
  const publisher = await rig.publisher({ forward: false });
  const fetch = await rig.settled(fetchFrom(rig));
  await rig.settled(withProperties(publisher, [5, 0], [0x4000, 1]));
  assert.equal(fetch.refusal, RequestCode.MALFORMED_TRACK);
});

rigTest("such a FETCH is not answered from what was cached", async (rig) => {
  const publisher = await rig.publisher({ forward: false });
  await rig.settled(publisher.subgroup(0).objects(0));
  const fetch = await rig.settled(fetchFrom(rig));
  await rig.settled(publisher.subgroup(0).object(0, "other"));
  assert.deepEqual(fetch.kinds, ["REQUEST_ERROR"]);
});
