import assert from "node:assert/strict";
import * as fc from "fast-check";
import { DoneCode, RequestCode } from "../../../lib/wire/mod.ts";
import { Rig, rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";

rigTestBothWays(
  "two publishers of one namespace each serve the track that the other refuses",
  async (rig) => {
    for (const own of ["audio", "video"]) {
      (await rig.announcer()).onRequest = (request) => {
        if (request.messages[0].track.name !== own) return request.refuse(RequestCode.DOES_NOT_EXIST);
        request.accept().subgroup(0).objects(0);
      };
    }
    const peer = rig.peer();
    const subscribers = await rig.settled([peer.subscribe("live/audio"), peer.subscribe("live/video")]);
    assert.deepEqual(subscribers.map(({ locations }) => locations), [["0/0"], ["0/0"]]);
  },
);

rigTestBothWays("a publisher that joins ahead waits for the other to fill the hole", async (rig) => {
  const [behind, ahead, subscriber] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  const stream = await rig.settled(behind.subgroup(0).objects(0, 1));
  await rig.settled(ahead.subgroup(0, { first: false }).objects(4, 5).fin());
  await rig.settled(stream.objects(2, 3, 4));
  assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[[0, 1, 2, 3, 4, 5], "fin"]]);
});

rigTestBothWays(
  "a restarted publisher that overlapped its dead self ends the old subscriptions",
  async (rig) => {
    const dead = await rig.publisher();
    await rig.settled(dead.subgroup(500).objects(0));
    const subscriber = await rig.subscriber({ filter: { kind: "next" } });
    rig.link(dead.peer).sever();
    const restarted = await rig.publisher();
    restarted.subgroup(0).objects(0);
    await rig.settle(6000);
    assert.equal(subscriber.last("PUBLISH_DONE").code, DoneCode.TRACK_ENDED);
    const fresh = await rig.subscriber({ filter: { kind: "next" } });
    await rig.settled(restarted.subgroup(1).objects(0));
    assert.deepEqual(fresh.locations, ["1/0"]);
  },
);

rigTestBothWays("GOAWAY on the relay's subscription has it made anew, with no loss", async (rig) => {
  const peer = await rig.announcer();
  const subscriber = await rig.subscriber();
  const stream = peer.requests[0].subgroup(0).objects(0, 1);
  await rig.settled(peer.requests[0].send({ kind: "GOAWAY", uri: "", timeout: 0 }));
  const [old, fresh] = peer.requests;
  stream.objects(2);
  const again = fresh.subgroup(0, { first: false }).objects(2, 3);
  await rig.settle(2000);
  await rig.settled(again.objects(4));
  assert.deepEqual([old.cancelled, fresh.cancelled, subscriber.kinds], [true, false, ["SUBSCRIBE_OK"]]);
  assert.deepEqual(subscriber.streams.map(({ ids }) => ids), [[0, 1, 2, 3, 4]]);
});

rigTest("a subscription that is made anew under the same Track Alias keeps its streams", async (rig) => {
  const peer = await rig.announcer();
  const subscriber = await rig.subscriber();
  peer.onRequest = (request) => Object.assign(request, { alias: peer.requests[0].alias }).accept();
  await rig.settled(peer.requests[0].send({ kind: "GOAWAY", uri: "", timeout: 0 }));
  const stream = peer.requests[1].subgroup(0).objects(0);
  await rig.settle(2000);
  await rig.settled(stream.objects(1));
  assert.deepEqual(subscriber.locations, ["0/0", "0/1"]);
});

const GROUPS = 4;
const PER_GROUP = 3;

Deno.test("however two publishers interleave and one dies, each Object comes once", async () => {
  const turns = fc.array(fc.nat(1), { maxLength: 2 * GROUPS * PER_GROUP });
  await fc.assert(
    fc.asyncProperty(turns, fc.boolean(), async (turns, resets) => {
      const rig = new Rig({ resets });
      const publishers = [await rig.publisher(), await rig.publisher()].map((exchange) => ({
        exchange,
        sent: 0,
        stream: undefined,
      }));
      const subscriber = await rig.settled(rig.peer().subscribe(TRACK));
      const step = async (publisher) => {
        const [group, object] = [Math.floor(publisher.sent / PER_GROUP), publisher.sent++ % PER_GROUP];
        if (group >= GROUPS) return;
        if (object === 0) publisher.stream = publisher.exchange.subgroup(group);
        publisher.stream.object(object);
        if (object === PER_GROUP - 1) publisher.stream.fin();
        await rig.settle(5);
      };
      for (const turn of turns) await step(publishers[turn]);
      await rig.settled(publishers[0].exchange.peer.close());
      while (publishers[1].sent < GROUPS * PER_GROUP) await step(publishers[1]);
      const all = Array.from(
        { length: GROUPS * PER_GROUP },
        (_, n) => `${Math.floor(n / PER_GROUP)}/${n % PER_GROUP}`,
      );
      assert.deepEqual([subscriber.locations.sort(), subscriber.kinds], [all, ["SUBSCRIBE_OK"]]);
      await rig.drain();
    }),
    { seed: 5, numRuns: 200 },
  );
});

rigTest("a publisher that sends PUBLISH_DONE leaves the track to the other", async (rig) => {
  const [leaving, staying, subscriber] = [
    await rig.publisher(),
    await rig.publisher(),
    await rig.subscriber(),
  ];
  await rig.settled(leaving.done());
  await rig.settled(staying.subgroup(0).objects(0));
  assert.deepEqual([subscriber.kinds, subscriber.locations], [["SUBSCRIBE_OK"], ["0/0"]]);
});

rigTestBothWays(
  "a Subgroup that one publisher joins midway begins where the slower one begins it",
  async (rig) => {
    const [behind, ahead, subscriber] = [
      await rig.publisher(),
      await rig.publisher(),
      await rig.subscriber(),
    ];
    await rig.settled(ahead.subgroup(0, { first: false }).objects(2, 3).fin());
    await rig.settled(behind.subgroup(0).objects(0, 1, 2));
    assert.deepEqual(subscriber.streams.map(({ ids, end }) => [ids, end]), [[[0, 1, 2, 3], "fin"]]);
  },
);

rigTest(
  "the beginning of such a Subgroup is waited for briefly, and only in the first Group",
  async (rig) => {
    const [, ahead, subscriber] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
    ahead.subgroup(0, { first: false }).objects(2, 3);
    await rig.settle(600);
    await rig.settled(ahead.subgroup(1, { first: false }).objects(1));
    assert.deepEqual(subscriber.locations, ["0/2", "0/3", "1/1"]);
  },
);

rigTest("such a Subgroup is delivered if the track ends during the wait", async (rig) => {
  const [behind, ahead, subscriber] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  await rig.settled(ahead.subgroup(0, { first: false }).objects(2, 3).fin());
  await rig.settled([behind.done(), ahead.done()]);
  assert.deepEqual([subscriber.locations, subscriber.kinds.at(-1)], [["0/2", "0/3"], "PUBLISH_DONE"]);
});

rigTest("GOAWAY on a SUBSCRIBE that has no answer yet has it replaced at once", async (rig) => {
  const peer = await rig.announcer();
  peer.onRequest = undefined;
  await rig.subscriber({ newGroup: 3 });
  await rig.settled(peer.requests[0].send({ kind: "GOAWAY", uri: "", timeout: 0 }));
  assert.deepEqual(peer.requests.map(({ cancelled, messages }) => [cancelled, messages[0].params.newGroup]), [
    [true, 3],
    [false, 3],
  ]);
});
