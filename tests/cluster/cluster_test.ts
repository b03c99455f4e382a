import assert from "node:assert/strict";
import { DoneCode, RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { meshTest, play, publish, received, told } from "./mesh.ts";

const TRACK = "live/video";

meshTest("subscribers on every node reach a publisher on one, in one hop", async (mesh) => {
  const nodes = mesh.nodes("a", "b", "c");
  const writer = await publish(nodes[0]);
  const viewers = await mesh.settled([...nodes, ...nodes].map((node) => node.peer().subscribe(TRACK)));
  const written = await play(mesh, writer, 12);
  for (const viewer of viewers) assert.deepEqual(received(viewer), written);
  assert.deepEqual(nodes.map(({ relayed }) => relayed), [2, 0, 0]);
});

meshTest("an announcer on another node is asked, in its own scope alone", async (mesh) => {
  const [a, b] = mesh.nodes("a", "b");
  const publisher = a.peer({ path: "/room" });
  publisher.onRequest = (request) => request.accept();
  await mesh.settled(publisher.announce("live"));
  const viewers = await mesh.settled(["/room", "/"].map((path) => b.peer({ path }).subscribe(TRACK)));
  assert.deepEqual(viewers.map(({ kinds }) => kinds), [["SUBSCRIBE_OK"], ["REQUEST_ERROR"]]);
});

meshTest("two nodes that feed each other a track both end it when its publishers have left", async (mesh) => {
  const nodes = mesh.nodes("a", "b");
  const writers = [await publish(nodes[0]), await publish(nodes[1])];
  const viewers = await mesh.settled(nodes.map((node) => node.peer().subscribe(TRACK)));
  const written = await play(mesh, writers, 7);
  writers[0].client.close();
  written.push(...await play(mesh, writers[1], 7));
  assert.deepEqual(nodes.map(({ relayed }) => relayed), [0, 1]);
  await mesh.settled([writers[1].client.close()], 500);
  for (const viewer of viewers) {
    assert.deepEqual(received(viewer), written);
    assert.equal(viewer.last("PUBLISH_DONE").code, DoneCode.INTERNAL_ERROR);
  }
});

meshTest("a request that every node's publisher refuses goes round no loop", async (mesh) => {
  const nodes = mesh.nodes("a", "b", "c");
  const publishers = nodes.map((node) => node.peer());
  for (const publisher of publishers) {
    publisher.onRequest = (request) => request.refuse(RequestCode.DOES_NOT_EXIST);
  }
  await mesh.settled(publishers.map((publisher) => publisher.announce("live")));
  for (const [index, kind] of ["subscribe", "fetch"].entries()) {
    assert.equal((await mesh.settled(nodes[0].peer()[kind](TRACK), 100)).refusal, RequestCode.DOES_NOT_EXIST);
    assert.deepEqual(publishers.map(({ requests }) => requests.length), Array(3).fill(index + 1));
  }
});

meshTest("a FETCH reaches a publisher on another node", async (mesh) => {
  const [a, b] = mesh.nodes("a", "b");
  await play(mesh, await publish(a), 12);
  const peer = b.peer();
  await mesh.settled(peer.fetch(TRACK), 200);
  assert.equal(peer.streams[0].items.filter(({ body }) => body).length, 12);
});

meshTest(
  "a subscriber that waits gets a publisher on another node, however brief its track",
  async (mesh) => {
    const [a, b] = mesh.nodes("a", "b");
    const viewer = await mesh.settled(b.peer().subscribe(TRACK, { rendezvousTimeout: 60_000 }), 10_000);
    const publisher = a.peer().publish(TRACK);
    publisher.subgroup(0).objects(0, 1).fin();
    publisher.done();
    await mesh.settled(0, 2000);
    assert.deepEqual([received(viewer), viewer.kinds], [["0/0", "0/1"], ["SUBSCRIBE_OK", "PUBLISH_DONE"]]);
  },
);

meshTest(
  "a namespace is told of on three nodes, and withdrawn on all when its only publisher leaves",
  async (mesh) => {
    const nodes = mesh.nodes("a", "b", "c");
    const publisher = nodes[1].peer();
    const early = await mesh.settled(nodes.map((node) => node.peer().discover("x")));
    await mesh.settled(publisher.announce("x/y"));
    const late = await mesh.settled([...nodes, ...mesh.nodes("d")].map((node) => node.peer().discover("x")));
    await mesh.settled(publisher.close());
    for (const watcher of [...early, ...late]) assert.deepEqual(told(watcher), ["+y", "-y"]);
  },
);

meshTest("SUBSCRIBE_TRACKS is offered the tracks of other nodes, present and future", async (mesh) => {
  const [a, b] = mesh.nodes("a", "b");
  await mesh.settled(a.peer().publish("live/one"));
  const taker = b.peer();
  await mesh.settled(taker.request({ kind: "SUBSCRIBE_TRACKS", prefix: ["live"], params: {} }));
  await mesh.settled([a.peer().publish("live/two"), a.peer().publish("other/three")]);
  assert.deepEqual(taker.requests.map(({ messages }) => messages[0].track.name), ["one", "two"]);
});

meshTest("when a node dies, subscribers move to another publisher or are ended", async (mesh) => {
  const [a, b, c] = mesh.nodes("a", "b", "c");
  const writers = [await publish(a), await publish(b)];
  await mesh.settled(a.peer().publish("live/only"));
  const [moved, ended] = await mesh.settled([TRACK, "live/only"].map((track) => c.peer().subscribe(track)));
  const written = await play(mesh, writers, 7);
  a.cutOff();
  written.push(...await play(mesh, writers[1], 60));
  await a.directory.leave();
  written.push(...await play(mesh, writers[1], 20));
  assert.deepEqual([received(moved), moved.kinds], [written, ["SUBSCRIBE_OK"]]);
  assert.deepEqual(ended.kinds, ["SUBSCRIBE_OK", "PUBLISH_DONE"]);
  await mesh.clock.run(a.close());
});

meshTest("a publisher that leaves a draining node before it joins another leaves no gap", async (mesh) => {
  const [a, b, c] = mesh.nodes("a", "b", "c");
  const first = await publish(a);
  const viewer = await mesh.settled(c.peer().subscribe(TRACK));
  const written = await play(mesh, first, 10);
  let drained = false;
  a.drain({ successors: () => ["moqt://b"] }).then(() => drained = true);
  assert.equal(await mesh.clock.run(first.client.goAway), "moqt://b/");
  await mesh.settled([first.client.close()], 1000);
  assert.ok(drained);
  written.push(...await play(mesh, await publish(b, { firstGroup: 2 }), 10));
  assert.deepEqual([received(viewer), viewer.kinds], [written, ["SUBSCRIBE_OK"]]);
});

meshTest("a client that poses as a node is closed", async (mesh) => {
  const [a] = mesh.nodes("a");
  const impostor = await mesh.settled(a.peer({ path: "/?sluice-node=guess&scope=/" }));
  assert.equal(impostor.closed.code, SessionCode.UNAUTHORIZED);
});

meshTest("a second announcer on a node is asked for what the first has refused", async (mesh) => {
  const [a, b] = mesh.nodes("a", "b");
  const announcers = [a.peer(), a.peer()];
  for (const peer of announcers) peer.onRequest = (request) => request.refuse(RequestCode.DOES_NOT_EXIST);
  await publish(b);
  await mesh.settled(announcers[0].announce("live"));
  await mesh.settled(b.peer().subscribe(TRACK));
  await mesh.settled(announcers[1].announce("live"));
  assert.equal(announcers[1].requests.length, 1);
});

meshTest("a publisher whose listing overtakes the end of the one before it is heard", async (mesh) => {
  const [a, b] = mesh.nodes("a", "b");
  await publish(b);
  const first = await mesh.settled(a.peer().publish(TRACK));
  const viewer = await mesh.settled(b.peer().subscribe(TRACK));
  a.relayLinks[0].delay = 100;
  await mesh.settled(first.done());
  const second = await mesh.settled(a.peer().publish(TRACK), 2000);
  await mesh.settled(second.subgroup(0).objects(0).fin(), 500);
  assert.deepEqual(received(viewer), ["0/0"]);
});

meshTest("a node sends clients neither to one that drains nor to what is left of itself", async (mesh) => {
  const [, b, , reborn] = mesh.nodes("a", "b", "c", "a");
  b.cluster.describe({ draining: true });
  assert.deepEqual((await mesh.settled(reborn)).cluster.successors, ["moqt://c"]);
});
