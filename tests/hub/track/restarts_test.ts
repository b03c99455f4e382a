import assert from "node:assert/strict";
import { requestOk } from "../../../lib/session/mod.ts";
import { DoneCode, encodeMessage, RequestCode, RequestError, Status } from "../../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays, TRACK } from "../../support/rig.ts";
import { at, between, fetchFrom, itemsOf, JOIN, objectsOf, publishGroups, serve } from "../fetch/support.ts";
import { doneOf, fetchedTexts, textsOf } from "./support.ts";

const RESTARTED = [DoneCode.TRACK_ENDED, "the publisher started the track over"];
const END_OF_TRACK = { status: Status.END_OF_TRACK };
const statusesOf = ({ streams }) => streams.flatMap(({ objects }) => objects.map(({ body }) => body.status));

for (const pause of [100, 1500]) {
  rigTestBothWays(
    `a publisher that contradicts one that fell silent ${pause} ms ago serves the track`,
    async (rig) => {
      const [dead, old] = [await rig.publisher(), await rig.subscriber()];
      await rig.settled(dead.subgroup(0).object(0, "old"));
      rig.link(dead.peer).sever();
      await rig.settle(pause);
      const fresh = await rig.publisher();
      const stream = fresh.subgroup(0).object(0, "new");
      await rig.settle(1000);
      const viewer = await rig.subscriber(JOIN);
      await rig.settled(stream.object(1, "next"));
      assert.deepEqual([textsOf(old), doneOf(old)], [["old"], RESTARTED]);
      assert.deepEqual([fetchedTexts(viewer), textsOf(viewer), fresh.cancelled], [["new"], ["next"], false]);
      assert.deepEqual([rig.hub.meter.takeovers, rig.hub.meter.restarts], [1, 1]);
    },
  );
}

rigTestBothWays(
  "a publisher that starts at 0 replaces a silent one within a second, and they never mix",
  async (rig) => {
    const [dead, old] = [await rig.publisher(), await rig.subscriber()];
    await rig.settled(dead.subgroup(500).object(0, "old"));
    rig.link(dead.peer).sever();
    const fresh = await rig.publisher();
    for (let group = 0; group < 5; group++) {
      fresh.subgroup(group, { endsGroup: true }).object(0, `new ${group}`).fin();
      await rig.settle(210);
    }
    assert.deepEqual([textsOf(old), doneOf(old)], [["old"], RESTARTED]);
    assert.deepEqual(fetchedTexts(await rig.subscriber(JOIN)), ["new 4"]);
    assert.equal(fetchedTexts(await rig.settled(fetchFrom(rig))).length, 5);
  },
);

rigTest("a publisher with lower IDs is merged with one that goes on sending", async (rig) => {
  const [high, low, viewer] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  for (let step = 0; step < 10; step++) {
    await rig.settled(high.subgroup(500 + step).objects(0).fin());
    low.subgroup(step).objects(0).fin();
    await rig.settle(300);
  }
  assert.deepEqual([viewer.locations.length, viewer.kinds], [20, ["SUBSCRIBE_OK"]]);
});

rigTestBothWays("a second publisher takes its Largest Object and its End of Track with it", async (rig) => {
  const [first, second, old] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  const lines = await rig.settled(first.subgroup(100).object(0, "one"));
  await rig.settled(second.subgroup(9000).object(0, "stray").object(1, END_OF_TRACK).fin());
  await rig.settled(second.done());
  const viewer = await rig.subscriber(JOIN);
  await rig.settled(lines.object(1, "two"));
  assert.deepEqual([fetchedTexts(viewer), textsOf(viewer)], [["one"], ["two"]]);
  assert.deepEqual([statusesOf(old).includes(Status.END_OF_TRACK), doneOf(old)], [false, RESTARTED]);
});

rigTest("a second publisher that only ends the track disturbs nobody", async (rig) => {
  const [first, second, viewer] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  const lines = await rig.settled(first.subgroup(100).object(0, "one"));
  await rig.settled(second.subgroup(9000).object(0, END_OF_TRACK).fin());
  await rig.settled(second.done());
  await rig.settled(lines.object(1, "two").object(2, END_OF_TRACK).fin());
  assert.deepEqual([textsOf(viewer), statusesOf(viewer).at(-1)], [["one", "two"], Status.END_OF_TRACK]);
});

rigTestBothWays("a redundant publisher that ends the track leaves its Subgroup to the other", async (rig) => {
  const [leaving, staying, viewer] = [await rig.publisher(), await rig.publisher(), await rig.subscriber()];
  const stream = await rig.settled(staying.subgroup(7).objects(0));
  await rig.settled(leaving.subgroup(7).objects(0, 1).object(2, END_OF_TRACK).fin());
  await rig.settled(leaving.done());
  await rig.settled(stream.objects(1, 2, 3));
  assert.deepEqual([viewer.locations, viewer.kinds], [["7/0", "7/1", "7/2", "7/3"], ["SUBSCRIBE_OK"]]);
});

for (const leader of ["earlier", "later"]) {
  rigTestBothWays(
    `of two that contradict each other the earlier wins, when the ${leader} sends first`,
    async (rig) => {
      const publishers = { earlier: await rig.publisher(), later: await rig.publisher() };
      const streams = Object.entries(publishers).map(([name, publisher]) => [name, publisher.subgroup(0)]);
      if (leader === "later") streams.reverse();
      const step = async (id) => {
        for (const [name, stream] of streams) await rig.settled(stream.object(id, name));
        await rig.settle(300);
      };
      await step(0);
      const viewer = await rig.subscriber(JOIN);
      for (let id = 1; id < 10; id++) await step(id);
      assert.deepEqual([...fetchedTexts(viewer), ...textsOf(viewer)], Array(10).fill("earlier"));
      assert.deepEqual([viewer.kinds, publishers.later.cancelled], [["SUBSCRIBE_OK"], false]);
      await rig.settled(publishers.earlier.peer.close());
      assert.deepEqual([doneOf(viewer), fetchedTexts(await rig.subscriber(JOIN)).at(0)], [
        RESTARTED,
        "later",
      ]);
    },
  );
}

rigTest("a replaced publisher that wakes up is not heard while its successor sends", async (rig) => {
  const [frozen, fresh] = [await rig.publisher(), await rig.publisher()];
  frozen.subgroup(500).objects(0);
  await rig.settle(1500);
  await rig.settled(fresh.subgroup(0).objects(0));
  const viewer = await rig.subscriber({ filter: { kind: "next" } });
  for (let step = 1; step < 10; step++) {
    frozen.subgroup(500 + step).object(0, "woken");
    fresh.subgroup(step).object(0, "fresh");
    await rig.settle(300);
  }
  assert.deepEqual([textsOf(viewer), viewer.kinds], [Array(9).fill("fresh"), ["SUBSCRIBE_OK"]]);
});

rigTest("ten thousand restarts leave only the last incarnation", async (rig) => {
  const peer = rig.peer();
  for (let run = 0; run < 10_000; run++) {
    const publisher = peer.publish(TRACK);
    publisher.subgroup(0).object(0, `run ${run}`).fin();
    publisher.done();
    await rig.settle(4);
  }
  assert.deepEqual([fetchedTexts(await rig.settled(fetchFrom(rig))), rig.hub.meter.restarts], [
    ["run 9999"],
    9999,
  ]);
});

/** An announcer that refuses until `ready` is set, and then sends Group 9. */
async function reluctant(rig) {
  const peer = await rig.announcer();
  peer.onRequest = (request) => {
    if (peer.ready) return request.accept().subgroup(9).objects(0);
    const error = new RequestError(RequestCode.INTERNAL_ERROR, "not now", { retry: 501 });
    request.send({ kind: "REQUEST_ERROR", error }).output.fin();
  };
  return peer;
}

rigTestBothWays("an announcer that refused is asked again when the last publisher goes", async (rig) => {
  const [main, backup, viewer] = [await rig.publisher(), await reluctant(rig), await rig.subscriber()];
  main.subgroup(8).objects(0).fin();
  await rig.settle(1000);
  backup.ready = true;
  await rig.settled(main.peer.close());
  assert.deepEqual([viewer.locations, viewer.kinds], [["8/0", "9/0"], ["SUBSCRIBE_OK"]]);
});

const GRACE = { publisherGrace: 5000 };

rigTest("during the grace an announcer is asked again when it has said to", async (rig) => {
  const [main, backup, viewer] = [await rig.publisher(), await reluctant(rig), await rig.subscriber()];
  main.peer.close();
  await rig.settle(2000);
  backup.ready = true;
  await rig.settle(600);
  assert.deepEqual([viewer.locations, viewer.kinds], [["9/0"], ["SUBSCRIBE_OK"]]);
}, GRACE);

for (const [group, outcome] of [[8, undefined], [7, RESTARTED], [6, RESTARTED], [0, RESTARTED]]) {
  rigTestBothWays(
    `a publisher that was at Group 7 and comes back within the grace at ${group}`,
    async (rig) => {
      const [lost, viewer] = [await rig.publisher(), await rig.subscriber()];
      await rig.settled(lost.subgroup(7).object(0, "before"));
      lost.peer.close();
      await rig.settle(4000);
      (await rig.publisher()).subgroup(group).object(0, "after");
      await rig.settle(3000);
      assert.deepEqual([textsOf(viewer), doneOf(viewer)], [
        outcome ? ["before"] : ["before", "after"],
        outcome,
      ]);
    },
    GRACE,
  );
}

rigTest("the grace ends with an error, and a track that was ended gets none", async (rig) => {
  const [lost, kept] = [await rig.publisher(), await rig.subscriber()];
  lost.peer.close();
  await rig.settle(4900);
  assert.equal(doneOf(kept), undefined);
  await rig.settle(200);
  assert.equal(doneOf(kept)[0], DoneCode.INTERNAL_ERROR);
  const [ending, viewer] = [await rig.publisher(), await rig.subscriber()];
  await rig.settled(ending.done());
  assert.deepEqual(doneOf(viewer), [DoneCode.TRACK_ENDED, ""]);
}, GRACE);

/** A paused PUBLISH that said 0.2, and that answers an update with 7.4. */
async function pausedPublisher(rig) {
  const publisher = await rig.publisher({ forward: false, largest: at(0, 2) });
  publisher.send = () =>
    publisher.output.write(encodeMessage(requestOk({ largest: at(7, 4) }), publisher.peer.draft));
  publisher.peer.onRequest = (request) => serve(request, objectsOf([0, 7], 5));
  return publisher;
}

rigTest("a viewer of a paused PUBLISH joins where the publisher is now", async (rig) => {
  await pausedPublisher(rig);
  const viewer = await rig.subscriber(JOIN);
  assert.deepEqual(viewer.last("SUBSCRIBE_OK").params.largest, at(7, 4));
  assert.deepEqual(itemsOf(viewer), ["7/0", "7/1", "7/2", "7/3", "7/4"]);
});

rigTest(
  "TRACK_STATUS of a paused PUBLISH says where the publisher is now, and leaves it paused",
  async (rig) => {
    const publisher = await pausedPublisher(rig);
    const status = await rig.settled(rig.peer().status(TRACK));
    assert.deepEqual([status.last("REQUEST_OK").params.largest, publisher.last("REQUEST_UPDATE").params], [
      at(7, 4),
      {},
    ]);
  },
);

rigTestBothWays("End of Track is forwarded after a Group that ended by the header's bit", async (rig) => {
  const [publisher, viewer] = [await rig.publisher(), await rig.subscriber()];
  await rig.settled(publishGroups(publisher, [3], 2));
  await rig.settled(publisher.subgroup(3, { subgroup: 1 }).object(2, END_OF_TRACK).fin());
  assert.deepEqual(statusesOf(viewer), [
    Status.NORMAL,
    Status.NORMAL,
    ...rig.resets ? [] : [Status.END_OF_GROUP],
    Status.END_OF_TRACK,
  ]);
});

rigTest("an open FETCH at draft 23 gets Largest Object after whole Groups were fetched", async (rig) => {
  const publisher = await rig.announcer();
  publisher.onRequest = (request) => serve(request, objectsOf([0, 1, 2], 2));
  await rig.settled(fetchFrom(rig, between(at(0, 0), at(1))));
  await rig.settled(publisher.close());
  const fetch = await rig.settled(fetchFrom(rig, {}, { draft: 23 }));
  assert.deepEqual(fetch.last("REQUEST_OK").params.largest, at(1, 1));
  assert.deepEqual(fetchedTexts(fetch), ["0/0", "0/1", "1/0", "1/1"]);
});
