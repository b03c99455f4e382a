import assert from "node:assert/strict";
import { drain } from "../../lib/relay/drain.ts";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { SessionCode } from "../../lib/wire/mod.ts";
import { rigTest, TRACK } from "../support/rig.ts";
import { Scripted } from "../support/scripted.ts";

/** A way into the rig's hub that a drain can see. */
function relayOn(rig) {
  const acceptor = new Acceptor(rig.hub, { shipped: shippedProfiles() });
  const dial = () => {
    const link = memoryLink(rig.clock, { protocol: "moqt-22" });
    acceptor.admit(link.server);
    return link.client;
  };
  const relay = {
    done: false,
    dial,
    join: (path) => new Scripted(dial(), { path }),
    drain: (options) => void drain(rig.hub, acceptor, options).then(() => relay.done = true),
  };
  return relay;
}

const goAwaysOf = (peer) => peer.messages.filter(({ kind }) => kind === "GOAWAY");

rigTest("GOAWAYs are spread evenly over half the timeout, and publishers are told last", async (rig) => {
  const relay = relayOn(rig);
  const peers = Array.from({ length: 50 }, () => relay.join());
  peers[0].publish(TRACK);
  await rig.settle();
  relay.drain({ timeout: 2000 });
  await rig.settle(10);
  for (let told = 1; told <= peers.length; told++) {
    assert.equal(peers.flatMap(goAwaysOf).length, told);
    assert.equal(goAwaysOf(peers[0]).length, Number(told === peers.length));
    await rig.settle(20);
  }
  assert.deepEqual([peers[1], peers[0]].map((peer) => goAwaysOf(peer)[0].timeout), [2000, 1020]);

  await rig.settle(980);
  assert.deepEqual([relay.done, peers.filter(({ closed }) => closed)], [false, []]);
  await rig.settle();
  assert.deepEqual(new Set(peers.map(({ closed }) => closed.code)), new Set([SessionCode.GOAWAY_TIMEOUT]));
  assert.ok(relay.done);
});

rigTest("a drain tells a session whose SETUP comes late, and ends when the last has left", async (rig) => {
  const relay = relayOn(rig);
  const [early, connection] = await rig.settled([relay.join(), relay.dial()]);
  relay.drain({ timeout: 60_000 });
  await rig.settle();
  early.connection.close(0, "");
  const late = await rig.settled(new Scripted(connection));
  assert.deepEqual([goAwaysOf(early).length, goAwaysOf(late).length, relay.done], [1, 1, false]);
  await rig.settled(connection.close(0, ""));
  assert.ok(relay.done);
});

for (
  const [name, uri, path, expected] of [
    ["keeps its scheme, path and query", "https://b:1", "/room?jwt=abc", "moqt://b:1/room?jwt=abc"],
    ["takes the path and query that are given", "moqt://b/new?a=1", "/room?jwt=abc", "moqt://b/new?a=1"],
    ["loses a query that would make it too long", "moqt://b", `/room?a=${"x".repeat(8180)}`, "moqt://b/room"],
  ]
) {
  rigTest(`a client's new URI ${name}`, async (rig) => {
    const relay = relayOn(rig);
    const peer = await rig.settled(relay.join(path));
    await rig.settled(relay.drain({ uri }));
    assert.deepEqual(goAwaysOf(peer).map(({ uri }) => uri), [expected]);
  });
}
