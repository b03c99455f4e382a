import assert from "node:assert/strict";
import { parseProfile } from "../../lib/shape/mod.ts";
import { fetchedTexts } from "../hub/track/support.ts";
import { meshTest, publish } from "./mesh.ts";

const LOSSY = parseProfile('seed = 7\n[[class]]\nname = "all"\nloss = "50%"\njitter = "30ms"\n');
const NUMBERS = Array.from({ length: 30 }, (_, index) => index);

/** Each gives the publisher's relay and the viewer's. */
const LAYOUTS = {
  "an edge": (mesh) => [mesh.relay("a"), mesh.relay("b", { upstream: "moqt://a" })],
  "two edges in a chain": (mesh) => {
    mesh.relay("b", { upstream: "moqt://a" });
    return [mesh.relay("a"), mesh.relay("c", { upstream: "moqt://b" })];
  },
  "another node": (mesh) => mesh.nodes("a", "b"),
  "an edge of another node": (mesh) => [mesh.nodes("a", "b")[0], mesh.relay("c", { upstream: "moqt://b" })],
};

/** What else goes on in the track's namespace. */
const NEIGHBOURS = {
  "nobody has announced the namespace": () => {},
  "its publisher has announced the namespace": (_, { client }) => client.announce("live"),
  "another publisher has announced the namespace": async (origin) => (await origin.client()).announce("live"),
};

/** Reads in the background. The result is the first byte of each Object, and then any error. */
async function reading(relay, options) {
  const client = await relay.client();
  const reader = await relay.mesh.clock.run(client.subscribe("live", "video", options));
  const seen = [];
  const done = (async () => {
    for await (const { payload } of reader) seen.push(payload[0]);
  })().catch(({ message }) => seen.push(message));
  return () => relay.mesh.clock.run(done).then(() => seen);
}

function loseOnLinks({ hub }) {
  for (const peer of hub.peers) if (peer.session.peerIsRelay) peer.reshape(LOSSY);
}

for (const [where, layout] of Object.entries(LAYOUTS)) {
  for (const [when, announce] of Object.entries(NEIGHBOURS)) {
    meshTest(`losses are repaired through ${where} as the track ends, if ${when}`, async (mesh) => {
      const [origin, edge] = await mesh.settled(layout(mesh));
      const writer = await publish(origin);
      await mesh.settled(announce(origin, writer), 200);
      const [live, reliable] = [
        await reading(edge, { onGap() {} }),
        await reading(edge, { delivery: "reliable" }),
      ];
      loseOnLinks(origin);
      for (const link of origin.relayLinks) link.delay = 50;
      for (const number of NUMBERS) writer.write(Uint8Array.of(number));
      // The slow link makes a repairing FETCH cross PUBLISH_DONE.
      await mesh.clock.advance(250);
      await mesh.clock.run(writer.end().then(() => writer.client.close()));
      assert.deepEqual(await reliable(), NUMBERS);
      assert.ok((await live()).length < NUMBERS.length);
    });
  }

  meshTest(`a later incarnation replaces an ended track that has holes, through ${where}`, async (mesh) => {
    const [origin, edge] = await mesh.settled(layout(mesh));
    const old = await publish(origin);
    const live = await reading(edge, {});
    loseOnLinks(origin);
    for (const _ of NUMBERS) old.write(Uint8Array.of(1));
    await mesh.clock.run(old.end());
    assert.ok((await live()).length < NUMBERS.length);
    const next = await publish(origin);
    for (const _ of NUMBERS) next.write(Uint8Array.of(2));
    await mesh.clock.advance(200);
    const fetch = await mesh.settled(edge.peer().fetch("live/video"), 2000);
    assert.deepEqual(fetchedTexts(fetch), NUMBERS.map(() => "\x02"));
  });
}

meshTest("a Subgroup that goes on after a FIN is whole behind a link of either kind", async (mesh) => {
  const { resets } = mesh;
  const origin = mesh.relay("a");
  const middle = mesh.relay("b", { upstream: "moqt://a" });
  const edge = mesh.relay("c", { upstream: "moqt://b" });
  // Without resets, the origin leaves an Object out by ending the stream and opening another.
  mesh.resets = false;
  const writer = await publish(origin);
  await reading(middle, {});
  mesh.resets = resets;
  const reliable = await reading(edge, { delivery: "reliable" });
  loseOnLinks(origin);
  for (const number of NUMBERS) await mesh.settled(writer.write(Uint8Array.of(number)));
  await mesh.clock.run(writer.end());
  assert.deepEqual(await reliable(), NUMBERS);
});
