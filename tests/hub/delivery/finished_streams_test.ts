import assert from "node:assert/strict";
import { DoneCode, ResetCode } from "../../../lib/wire/mod.ts";
import { TO_QUINN } from "../../support/network/link.ts";
import { rigTest } from "../../support/rig.ts";
import { burst, doneCode, idsOf, lastPeer, pace, range, statsOf, wide } from "./shaping.ts";

const RELIABLE = wide({ overflow: "reliable" });
const ending = ({ peer: { streams: [{ end, code }] } }) => [end, code];
const TIMED_OUT = ["reset", ResetCode.DELIVERY_TIMEOUT];
const WHOLE = ["fin", undefined];
const test = (name, body) => rigTest(name, body, TO_QUINN);

/** Has the transport of the peer that connected last describe its path. */
function tellRoundTrip(rig, roundTrip) {
  const figures = { roundTrip, congestionWindow: 2 ** 30, unacknowledged: 0, sentPackets: 0, lostPackets: 0 };
  lastPeer(rig).session.connection.networkPath = { read: () => figures, onDrain() {} };
}

/** Hands the transport a Group and its FIN at once, which the link takes 3.5 s to carry. */
async function backlog(rig, params, options) {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber(params, options);
  rig.link(subscriber.peer).rate = 2000;
  await rig.settled(burst(publisher.subgroup(0), range(0, 7)).fin());
  assert.deepEqual([statsOf(rig).delivered.objects, idsOf(subscriber)], [7, []]);
  return [publisher, subscriber];
}

for (const timeout of ["subgroupTimeout", "objectTimeout"]) {
  test(`${timeout} resets a stream whose FIN waits in the transport`, async (rig) => {
    const [, subscriber] = await backlog(rig, { [timeout]: 1500 }, RELIABLE);
    await rig.settle(1450);
    assert.equal(subscriber.streams[0].end, undefined);
    await rig.settle(50);
    assert.deepEqual([ending(subscriber), statsOf(rig).timeouts], [TIMED_OUT, 1]);
  });

  test(`${timeout} leaves a stream alone that arrives in time`, async (rig) => {
    const [, subscriber] = await backlog(rig, { [timeout]: 4000 }, RELIABLE);
    await rig.settle(5000);
    assert.deepEqual([ending(subscriber), statsOf(rig).timeouts], [WHOLE, 0]);
  });
}

test("OBJECT_DELIVERY_TIMEOUT allows for the acknowledgement's round trip", async (rig) => {
  const publisher = await rig.publisher();
  const subscriber = await rig.subscriber({ objectTimeout: 100 }, RELIABLE);
  rig.link(subscriber.peer).delay = 150;
  tellRoundTrip(rig, 300);
  publisher.subgroup(0).objects(0).fin();
  await rig.settle(1000);
  assert.deepEqual([ending(subscriber), statsOf(rig).timeouts], [WHOLE, 0]);
});

test("a timeout that an update brings reaches a finished stream", async (rig) => {
  const [, subscriber] = await backlog(rig, {}, RELIABLE);
  subscriber.update({ subgroupTimeout: 1500 });
  await rig.settle(2000);
  assert.deepEqual(ending(subscriber), TIMED_OUT);
});

test("a timeout runs on while PUBLISH_DONE waits, and the reset stream is counted", async (rig) => {
  const [publisher, subscriber] = await backlog(rig, { subgroupTimeout: 1500 }, RELIABLE);
  tellRoundTrip(rig, 2);
  publisher.done();
  await rig.settle(3000);
  const { code, streams } = subscriber.last("PUBLISH_DONE");
  assert.deepEqual([ending(subscriber), code, streams], [TIMED_OUT, DoneCode.TRACK_ENDED, 1]);
});

for (const [overflow, expected] of Object.entries({ shed: TIMED_OUT, reset: TIMED_OUT, reliable: WHOLE })) {
  test(`under ${overflow}, a superseded Group in the transport ends with ${expected[0]}`, async (rig) => {
    const [publisher, subscriber] = await backlog(rig, {}, wide({ overflow }));
    await pace(rig, publisher.subgroup(1), range(0, 50), 100, "x");
    assert.deepEqual([ending(subscriber), idsOf(subscriber, 1)], [expected, range(0, 50)]);
    assert.deepEqual([statsOf(rig).sheds, doneCode(subscriber)], [expected === WHOLE ? 0 : 1, undefined]);
  });
}

test("a finished stream is not shed while its Group is the newest", async (rig) => {
  const [publisher, subscriber] = await backlog(rig, {}, wide());
  await pace(rig, publisher.subgroup(0, { subgroup: 1 }), range(10, 60), 100, "x");
  assert.deepEqual(ending(subscriber), WHOLE);
});

test("a few packets in the transport are not shed, however old", async (rig) => {
  const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber({}, wide())];
  rig.link(subscriber.peer).rate = 0;
  burst(publisher.subgroup(0), range(0, 3)).fin();
  await pace(rig, publisher.subgroup(1), range(0, 20), 100, "x");
  rig.link(subscriber.peer).rate = Infinity;
  await rig.settle();
  assert.deepEqual(ending(subscriber), WHOLE);
});

test("a cancellation takes a finished stream's bytes off the link", async (rig) => {
  const [, subscriber] = await backlog(rig, {}, { ...RELIABLE, dialler: {} });
  await rig.settled(subscriber.cancel());
  assert.deepEqual(ending(subscriber), ["reset", ResetCode.CANCELLED]);
});

test("without timeouts a finished stream starts no timer", async (rig) => {
  const [publisher] = [await rig.publisher(), await rig.subscriber({}, wide())];
  await rig.settled(publisher.subgroup(0).objects(0).fin());
  await rig.settle(1000);
  const delays = [];
  const { after } = rig.clock;
  rig.clock.after = (ms, callback) => (delays.push(ms), after.call(rig.clock, ms, callback));
  for (const group of range(1, 101)) await rig.settled(publisher.subgroup(group).objects(0).fin());
  // The link's own timers are those of up to 1 ms.
  assert.ok(delays.filter((ms) => ms > 1).length < 20, `${delays.filter((ms) => ms > 1)}`);
});
