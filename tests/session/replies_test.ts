import assert from "node:assert/strict";
import { rigTest, rigTestBothWays, TRACK } from "../support/rig.ts";

const EVERYTHING = { kind: "absolute", start: { group: 0, object: 0 } };

for (
  const [what, ask] of Object.entries({
    "its own fill": (peer) => peer.subscribe(TRACK, { fill: { filter: EVERYTHING } }),
    "a FETCH of the lowest priority": async (peer, rig) => {
      await rig.settled(peer.fetch(TRACK, { filter: EVERYTHING, priority: 255 }));
      return peer.subscribe(TRACK);
    },
  })
) {
  rigTest(`SUBSCRIBE_OK goes ahead of ${what} on a slow link`, async (rig) => {
    const stream = (await rig.publisher()).subgroup(0);
    for (let id = 0; id < 50; id++) stream.object(id, "x".repeat(10_000));
    const peer = await rig.settled(rig.peer({ rate: 125_000 }));
    const viewer = await ask(peer, rig);
    await rig.settle(100);
    assert.deepEqual(viewer.kinds, ["SUBSCRIBE_OK"]);
    assert.ok(peer.streams[0].items.length < 5);
  });
}

for (const [draft, cancels] of [[18, true], [19, false], [22, false]]) {
  rigTestBothWays(`in draft ${draft} FIN ${cancels ? "cancels" : "keeps"} discovery`, async (rig) => {
    const peer = rig.peer({ draft });
    const asked = [peer.discover(""), peer.request({ kind: "SUBSCRIBE_TRACKS", prefix: [], params: {} })];
    for (const { output } of await rig.settled(asked)) output.fin();
    await rig.settle();
    await rig.announcer("other");
    await rig.publisher();
    assert.deepEqual([asked[0].kinds.includes("NAMESPACE"), peer.requests.length > 0], [!cancels, !cancels]);
  });
}

for (const draft of [18, 19]) {
  for (const forward of [true, false]) {
    rigTest(
      `draft ${draft}'s paused PUBLISH is answered with its subscriber's FORWARD ${forward}`,
      async (rig) => {
        await rig.announcer();
        await rig.subscriber({ forward });
        const publisher = await rig.publisher({ forward: false }, { draft });
        assert.deepEqual([publisher.kinds, publisher.messages[0].params.forward], [["REQUEST_OK"], forward]);
      },
    );
  }
}

rigTest(
  "a subscription is no longer counted once PUBLISH_DONE is sent, though no FIN answers",
  async (rig) => {
    const [publisher, viewer] = [await rig.publisher(), await rig.subscriber()];
    const served = () => [...rig.hub.peers].reduce((sum, { subscriptions }) => sum + subscriptions.served, 0);
    viewer.output.fin = () => viewer.output;
    assert.equal(served(), 1);
    await rig.settled(publisher.done());
    assert.deepEqual([viewer.kinds.at(-1), served()], ["PUBLISH_DONE", 0]);
  },
);
