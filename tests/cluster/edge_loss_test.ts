import assert from "node:assert/strict";
import { shippedProfile } from "../../lib/shape/mod.ts";
import { DoneCode, Status } from "../../lib/wire/mod.ts";
import { burst, doneCode, narrow, range } from "../hub/delivery/shaping.ts";
import { meshTest, play, publish, received } from "./mesh.ts";

const TRACK = "live/video";
const RELIABLE = { path: "/?profile=reliable" };
const CHOICE = { clientProfiles: ["reliable"] };

/** An origin, and the further of two edges in a chain. */
function chain(mesh, options = {}) {
  const origin = mesh.relay("origin", options);
  mesh.relay("middle", { upstream: "moqt://origin" });
  return [origin, mesh.relay("edge", { upstream: "moqt://middle", ...CHOICE })];
}

/** A live viewer and a reliable one. */
const viewers = (mesh, edge) =>
  mesh.settled([{}, RELIABLE].map((setup) => edge.peer(setup).subscribe(TRACK)));

meshTest("a refusal at the origin ends an edge's reliable viewer, and not its live one", async (mesh) => {
  const [origin, edge] = chain(mesh);
  const publisher = await mesh.settled(origin.peer().publish(TRACK));
  const [live, reliable] = await viewers(mesh, edge);
  const stream = await mesh.settled(publisher.subgroup(0).objects(0));
  await mesh.settled(
    stream.write(stream.encode(1, { payload: new Uint8Array(2 ** 24 + 1) }).slice(0, 20)),
    200,
  );
  await mesh.settled(publisher.subgroup(1).objects(0));
  assert.deepEqual([doneCode(live), doneCode(reliable)], [undefined, DoneCode.INTERNAL_ERROR]);
  assert.deepEqual([received(live), received(reliable)], [["0/0", "1/0"], ["0/0"]]);
});

meshTest("an outage that outlasts the origin's cache ends reliable viewers with an error", async (mesh) => {
  const [origin, edge] = chain(mesh, { cache: { size: 10_000 } });
  const publisher = await mesh.settled(origin.peer().publish(TRACK));
  publisher.peer.onRequest = (request) => request.refuse(0x11);
  const [live, reliable] = await viewers(mesh, edge);
  for (const group of range(0, 30)) {
    if (group === 3) origin.sever();
    publisher.subgroup(group).objects(0, 1).object(2, { status: Status.END_OF_GROUP }).fin();
    await mesh.clock.advance(500);
  }
  assert.deepEqual([doneCode(live), doneCode(reliable)], [undefined, DoneCode.INTERNAL_ERROR]);
  assert.equal(received(live).at(-1), "29/1");
});

meshTest("an edge that falls out of the origin's cache never calls the track complete", async (mesh) => {
  const profile = shippedProfile("reliable");
  const origin = mesh.relay("origin", { profile, cache: { size: 2 ** 20 } });
  const edge = mesh.relay("edge", { upstream: "moqt://origin", profile });
  const publisher = await mesh.settled(origin.peer().publish(TRACK));
  publisher.peer.onRequest = (request) => request.refuse(0x11);
  const viewer = await mesh.settled(edge.peer().subscribe(TRACK));
  const link = [...origin.hub.peers].find(({ session }) => session.peerIsRelay);
  const frozen = { ...profile, buckets: [{ name: "link", rate: 0, burst: 1 }] };
  const classes = [{ name: "all", bucket: "link", rank: 0, weight: 1, delay: 0, queue: profile.queue }];
  for (const group of range(0, 40)) {
    if (group === 5) link.reshape({ ...frozen, classes });
    if (group === 35) link.reshape(profile);
    const stream = publisher.subgroup(group).object(0, { payload: new Uint8Array(100_000) });
    stream.object(1, { status: Status.END_OF_GROUP }).fin();
    await mesh.clock.advance(130);
  }
  await mesh.settled(publisher.done(), 3000);
  assert.ok(received(viewer).length < 40);
  assert.equal(doneCode(viewer), DoneCode.INTERNAL_ERROR);
});

meshTest("an outage that can be mended is no error, however long the track goes on", async (mesh) => {
  const [origin, edge] = chain(mesh);
  const writer = await publish(origin);
  const [, reliable] = await viewers(mesh, edge);
  const written = await play(mesh, writer, 7);
  origin.sever();
  written.push(...await play(mesh, writer, 200));
  await mesh.settled(writer.end(), 500);
  assert.deepEqual([received(reliable), doneCode(reliable)], [written, DoneCode.TRACK_ENDED]);
});

const JOINERS = {
  "an unfiltered viewer": [{}, {}, 1],
  "a viewer of the current Group": [{}, { filter: { kind: "relative", groups: 1 } }, 301],
  "a reliable viewer": [RELIABLE, {}, 301],
};

for (const [who, [setup, params, count]] of Object.entries(JOINERS)) {
  meshTest(`${who} who is the first at an edge gets what the origin gives`, async (mesh) => {
    const [origin, edge] = chain(mesh, CHOICE);
    const publisher = await mesh.settled(origin.peer().publish(TRACK));
    const stream = await mesh.settled(publisher.subgroup(0).objects(...range(0, 300)));
    const both = await mesh.settled(
      [origin, edge].map((relay) => relay.peer(setup).subscribe(TRACK, params)),
      200,
    );
    await mesh.settled(stream.objects(300));
    assert.deepEqual(both.map((viewer) => received(viewer).length), [count, count]);
  });
}

meshTest("an outage in a quiet Subgroup is no loss", async (mesh) => {
  const [origin, edge] = chain(mesh);
  const writer = await publish(origin);
  const [, reliable] = await viewers(mesh, edge);
  await mesh.settled(writer.write(Uint8Array.of(1)));
  await mesh.settled(origin.cutOff(), 20_000);
  await mesh.settled(origin.reachable = true, 12_000);
  await mesh.settled(writer.write(Uint8Array.of(2)), 6000);
  assert.deepEqual([received(reliable), doneCode(reliable)], [["0/0", "0/1"], undefined]);
});

meshTest("a Group that is shed on a link ends reliable viewers further on", async (mesh) => {
  const [origin, edge] = chain(mesh);
  const publisher = await mesh.settled(origin.peer().publish(TRACK));
  const [live, reliable] = await viewers(mesh, edge);
  [...origin.hub.peers].find(({ session }) => session.peerIsRelay).reshape(narrow().profile);
  burst(publisher.subgroup(0), range(0, 200)).fin();
  await mesh.clock.advance(2000);
  await mesh.settled(publisher.subgroup(1).objects(0), 500);
  assert.deepEqual([doneCode(live), doneCode(reliable)], [undefined, DoneCode.INTERNAL_ERROR]);
  assert.equal(received(live).at(-1), "1/0");
});

meshTest("a Subgroup that is shed on a link and resumes reaches live viewers further on", async (mesh) => {
  const [origin, edge] = chain(mesh);
  const publisher = await mesh.settled(origin.peer().publish(TRACK));
  const [live, reliable] = await viewers(mesh, edge);
  [...origin.hub.peers].find(({ session }) => session.peerIsRelay).reshape(narrow().profile);
  const stream = await mesh.settled(burst(publisher.subgroup(0), range(0, 200)), 8000);
  await mesh.settled(stream.objects(200), 6000);
  assert.deepEqual([doneCode(live), doneCode(reliable)], [undefined, DoneCode.INTERNAL_ERROR]);
  assert.deepEqual(received(live).slice(-2), ["0/199", "0/200"]);
});
