import assert from "node:assert/strict";
import { RequestCode } from "../../lib/wire/mod.ts";
import { onMesh } from "./mesh.ts";

const WAIT = { rendezvousTimeout: 300_000 };

/** A test with an edge and its origin, whose links allow as many streams as real ones. */
function edgeTest(name, body) {
  Deno.test(name, () =>
    onMesh(true, (mesh) => {
      mesh.maxStreams = 1700;
      return body(mesh, mesh.relay("origin"), mesh.relay("edge", { upstream: "moqt://origin" }));
    }));
}

edgeTest(
  "a viewer that waits for all the tracks it may leaves the link to others, and still gets its own",
  async (mesh, origin, edge) => {
    const greedy = edge.peer();
    const waits = await mesh.settled(
      Array.from({ length: 1600 }, (_, index) => greedy.subscribe(`live/${index}`, WAIT)),
      1000,
    );
    assert.deepEqual(
      new Set(waits.map(({ refusal }) => refusal)),
      new Set([undefined, RequestCode.EXCESSIVE_LOAD]),
    );
    assert.ok(waits.filter(({ refusal }) => refusal === undefined).length >= 1500);
    const publisher = origin.peer();
    await mesh.settled(publisher.publish("live/video"));
    const other = edge.peer();
    const [now, later] = await mesh.settled([
      other.subscribe("live/video"),
      other.subscribe("live/audio", WAIT),
    ], 200);
    await mesh.settled(publisher.publish("live/audio"));
    assert.deepEqual([now.kinds, later.kinds], [["SUBSCRIBE_OK"], ["SUBSCRIBE_OK"]]);
    await mesh.settled(publisher.publish("live/1400"), 6000);
    assert.deepEqual(waits[1400].kinds, ["SUBSCRIBE_OK"]);
    assert.equal(origin.hub.meter.refusals.get("requests") + origin.hub.meter.refusals.get("requestRate"), 0);
  },
);

edgeTest(
  "a viewer that asks for unknown tracks as fast as it may leaves the link's rate to others",
  async (mesh, origin, edge) => {
    const greedy = edge.peer();
    for (let round = 0; round < 4; round++) {
      await mesh.settled(
        Array.from({ length: 1500 }, (_, index) => greedy.subscribe(`live/${round}-${index}`)),
        200,
      );
    }
    assert.equal(origin.hub.meter.refusals.get("requestRate"), 0);
  },
);

edgeTest("waiting in a thousand scopes keeps nobody from a link", async (mesh, origin, edge) => {
  for (let index = 0; index < 1000; index++) edge.peer({ path: `/${index}` }).subscribe("live/video", WAIT);
  await mesh.settled(origin.peer().publish("live/video"), 200);
  assert.equal(edge.cluster.links, 1000);
  const viewer = await mesh.settled(edge.peer().subscribe("live/video"), 200);
  assert.deepEqual([viewer.kinds, edge.cluster.links], [["SUBSCRIBE_OK"], 1000]);
});
