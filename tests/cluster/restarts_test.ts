import assert from "node:assert/strict";
import { DoneCode, RequestCode } from "../../lib/wire/mod.ts";
import { at, between, JOIN, objectAt, serve } from "../hub/fetch/support.ts";
import { doneOf, encoder, feedsOf, fetchedTexts, run, textsOf } from "../hub/track/support.ts";
import { meshTest } from "./mesh.ts";

const TRACK = "live/video";

/** Each gives the relays of two publishers, and then the viewer's. */
const LAYOUTS = {
  "two edges away": (mesh, options = {}) => {
    const origin = mesh.relay("origin", options);
    mesh.relay("middle", { upstream: "moqt://origin" });
    return [origin, origin, mesh.relay("edge", { upstream: "moqt://middle" })];
  },
  "on another node": (mesh, options = {}) => {
    const [a, , c] = ["a", "b", "c"].map((name) => mesh.relay(name, { clustered: true, ...options }));
    return [a, a, c];
  },
  "on a third node": (mesh, options = {}) =>
    ["a", "b", "c"].map((name) => mesh.relay(name, { clustered: true, ...options })),
  "on the second publisher's node": (mesh, options = {}) => {
    const [a, b] = ["a", "b"].map((name) => mesh.relay(name, { clustered: true, ...options }));
    return [a, b, b];
  },
};

function publishGroups(peer, groups, text) {
  const publisher = peer.publish(TRACK);
  for (const group of groups) publisher.subgroup(group, { endsGroup: true }).object(0, text).fin();
  return publisher;
}

for (const [where, layout] of Object.entries(LAYOUTS)) {
  for (
    const [how, request, expected] of [
      ["all of it", between(at(0, 0), at(2)), ["new", "new", "new"]],
      ["only what was cached", between(at(0, 0), at(0, 0)), ["new"]],
      ["the cache alone", { fillTimeout: 0 }, undefined],
    ]
  ) {
    meshTest(`a viewer ${where} who fetches ${how} gets nothing of an earlier incarnation`, async (mesh) => {
      const [first, second, far] = layout(mesh);
      const old = await mesh.settled(publishGroups(first.peer(), [0], "old"));
      assert.deepEqual(fetchedTexts(await mesh.settled(far.peer().fetch(TRACK), 200)), ["old"]);
      await mesh.settled(old.peer.close());
      await mesh.settled(publishGroups(second.peer(), [0, 1, 2], "new"));
      const texts = fetchedTexts(await mesh.settled(far.peer().fetch(TRACK, request), 200));
      assert.deepEqual(texts, expected ?? texts.filter((text) => text === "new"));
    });
  }

  meshTest(`a viewer ${where} moves to a restarted publisher within 2 s of a freeze`, async (mesh) => {
    const [first, second, far] = layout(mesh);
    const frozen = await mesh.settled(encoder(first.peer(), "old", { group: 500 }));
    const old = await mesh.settled(far.peer().subscribe(TRACK), 200);
    await run(mesh.clock, [frozen], 500);
    const fresh = await mesh.settled(encoder(second.peer(), "new"));
    await run(mesh.clock, [fresh], 1200);
    assert.deepEqual([feedsOf(old), doneOf(old)[0]], [["old from 0"], DoneCode.TRACK_ENDED]);
    const viewer = far.peer().subscribe(TRACK, JOIN);
    await run(mesh.clock, [fresh], 3000);
    assert.deepEqual([new Set([...fetchedTexts(viewer), ...textsOf(viewer)]), doneOf(viewer)], [
      new Set(["new"]),
      undefined,
    ]);
  });

  meshTest(`a viewer ${where} is kept through the grace`, async (mesh) => {
    const [first, second, far] = layout(mesh, { publisherGrace: 5000 });
    const lost = await mesh.settled(encoder(first.peer(), "old"));
    const viewer = await mesh.settled(far.peer().subscribe(TRACK), 200);
    await run(mesh.clock, [lost], 700);
    await mesh.settled(lost.peer.close(), 4000);
    await run(mesh.clock, [await mesh.settled(encoder(second.peer(), "new", { group: 50 }))], 7000);
    assert.deepEqual([feedsOf(viewer), doneOf(viewer)], [["old from 0", "new from 0"], undefined]);
  });

  for (const announces of [false, true]) {
    for (const how of ["closes", "freezes"]) {
      meshTest(
        `a viewer ${where} gets one feed, and the standby's when the ${
          announces ? "announcer" : "publisher"
        } ${how}`,
        async (mesh) => {
          const [first, second, far] = layout(mesh, { standby: [["live"]] });
          const main = await mesh.settled(encoder(first.peer(), "main", { announces }));
          const backup = await mesh.settled(encoder(second.peer(), "backup", { announces, group: 1000 }));
          const viewer = await mesh.settled(far.peer().subscribe(TRACK), 200);
          await run(mesh.clock, [main, backup], 7200);
          if (how === "closes") main.peer.close();
          await run(mesh.clock, [backup], 1500);
          assert.deepEqual([feedsOf(viewer), doneOf(viewer)], [["main from 0", "backup from 0"], undefined]);
        },
      );
    }
  }
}

meshTest("a node follows the takeover at a node whose standby has viewers of its own", async (mesh) => {
  const [a, b, c] = LAYOUTS["on a third node"](mesh, { standby: [["live"]] });
  const main = await mesh.settled(encoder(a.peer(), "main"));
  const backup = await mesh.settled(encoder(b.peer(), "backup", { group: 1000 }));
  const viewers = await mesh.settled([b, a, c].map((node) => node.peer().subscribe(TRACK)), 200);
  await run(mesh.clock, [main, backup], 7200);
  await run(mesh.clock, [backup], 2000);
  assert.deepEqual(viewers.map(feedsOf), Array(3).fill(["main from 0", "backup from 0"]));
});

meshTest(
  "an edge whose link was down while the track started over and overtook it tells its viewers",
  async (mesh) => {
    const [origin, edge] = [mesh.relay("origin"), mesh.relay("edge", { upstream: "moqt://origin" })];
    const old = await mesh.settled(encoder(origin.peer(), "old"));
    const viewer = await mesh.settled(edge.peer().subscribe(TRACK), 200);
    await run(mesh.clock, [old], 700);
    origin.sever();
    await mesh.settled(old.peer.close());
    await run(mesh.clock, [await mesh.settled(encoder(origin.peer(), "new"))], 8000);
    assert.deepEqual([feedsOf(viewer), doneOf(viewer)], [["old from 0"], [
      DoneCode.TRACK_ENDED,
      "the publisher started the track over",
    ]]);
  },
);

meshTest("behind another relay the cache is distrusted once the track has ended there", async (mesh) => {
  const edge = mesh.relay("edge", { upstream: "moqt://foreign" });
  const foreign = mesh.foreign("foreign");
  foreign.onRequest = (request) => {
    request.accept().subgroup(0, { endsGroup: true }).object(0, "old").fin();
    request.done();
  };
  assert.deepEqual(textsOf(await mesh.settled(edge.peer().subscribe(TRACK), 200)), ["old"]);
  foreign.onRequest = (request) =>
    request.kinds[0] === "FETCH"
      ? serve(request, [objectAt(0, 0, "new")])
      : request.refuse(RequestCode.DOES_NOT_EXIST);
  const fetch = await mesh.settled(edge.peer().fetch(TRACK, between(at(0, 0), at(0, 0))), 200);
  assert.deepEqual(fetchedTexts(fetch), ["new"]);
});
