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

const waitForMany = (peer, count, prefix = "") =>
  Array.from({ length: count }, (_, index) => peer.subscribe(`live/${prefix}${index}`, WAIT));
const admitted = (waits) => waits.filter(({ refusal }) => refusal === undefined).length;

/** A test with an edge whose link is taken to carry 160 requests, of which one session may have 150. */
function smallLinkTest(name, body) {
  Deno.test(name, () =>
    onMesh(true, (mesh) => {
      mesh.maxStreams = 1700;
      mesh.relay("origin");
      return body(mesh, mesh.relay("edge", { upstream: "moqt://origin", limits: { streams: 260 } }));
    }));
}

smallLinkTest(
  "viewers who wait for the same tracks take one place on the link for each",
  async (mesh, edge) => {
    const [first, second] = await mesh.settled([0, 1].map(() => waitForMany(edge.peer(), 100)), 200);
    const other = await mesh.settled(waitForMany(edge.peer(), 100, "other"), 200);
    assert.deepEqual([first, second, other].map(admitted), [100, 100, 57]);
  },
);

smallLinkTest("a track counts against a session until its last request for it ends", async (mesh, edge) => {
  const viewer = edge.peer();
  const first = await mesh.settled(waitForMany(viewer, 100), 200);
  const second = await mesh.settled(waitForMany(viewer, 100), 200);
  await mesh.settled(first.forEach((wait) => wait.cancel()), 2000);
  const more = await mesh.settled(waitForMany(viewer, 100, "more"), 200);
  await mesh.settled(second.forEach((wait) => wait.cancel()), 2000);
  const last = await mesh.settled(waitForMany(viewer, 120, "last"), 200);
  assert.deepEqual([second, more, last].map(admitted), [100, 50, 100]);
});

smallLinkTest("a track whose first asker leaves counts against a viewer who stays", async (mesh, edge) => {
  const [leaver, stayer] = [edge.peer(), edge.peer()];
  const first = await mesh.settled(waitForMany(leaver, 100), 200);
  await mesh.settled(waitForMany(stayer, 100), 200);
  await mesh.settled(first.forEach((wait) => wait.cancel()), 2000);
  const more = await mesh.settled(waitForMany(stayer, 100, "more"), 200);
  const again = await mesh.settled(waitForMany(leaver, 100, "again"), 200);
  assert.deepEqual([more, again].map(admitted), [50, 16]);
});
