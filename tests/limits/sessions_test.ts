import assert from "node:assert/strict";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { SessionCode } from "../../lib/wire/mod.ts";
import { rigTest } from "../support/rig.ts";
import { Scripted } from "../support/scripted.ts";
import { assertRefusals } from "./support.ts";

/** A function that connects a peer from an address. */
function dialler(rig) {
  const acceptor = new Acceptor(rig.hub, { shipped: shippedProfiles() });
  return (remoteHost) => {
    rig.admit = (connection) => acceptor.admit(Object.assign(connection, { remoteHost }));
    return rig.settled(rig.peer());
  };
}

rigTest("one session too many is closed at once, until another leaves", async (rig) => {
  const from = dialler(rig);
  const [first, second, third] = [await from("192.0.2.1"), await from("192.0.2.2"), await from("192.0.2.3")];
  assert.deepEqual([first.closed, second.closed, third.closed.code], [
    undefined,
    undefined,
    SessionCode.INTERNAL_ERROR,
  ]);
  assert.match(third.closed.reason, /the relay has too many sessions/);
  await rig.settled(first.close());
  assert.equal((await from("192.0.2.3")).closed, undefined);
  assertRefusals(rig.hub.meter, { sessions: 1 });
}, { limits: { sessions: 2 } });

for (
  const [what, same, other] of [
    ["an IPv4 address, mapped or not,", ["192.0.2.1", "::ffff:192.0.2.1", "192.0.2.1"], "::ffff:192.0.2.2"],
    ["an IPv6 /64", ["2001:db8::1", "2001:db8::ffff:0:0:2", "2001:db8::3"], "2001:db8:0:1::1"],
  ]
) {
  rigTest(`${what} has a limit of its own`, async (rig) => {
    const from = dialler(rig);
    const peers = [];
    for (const address of [...same, other]) peers.push(await from(address));
    assert.deepEqual(peers.map(({ closed }) => closed?.code), [
      undefined,
      undefined,
      SessionCode.INTERNAL_ERROR,
      undefined,
    ]);
    await rig.settled(peers[0].close());
    assert.equal((await from(same[0])).closed, undefined);
    assertRefusals(rig.hub.meter, { sessionsPerAddress: 1 });
  }, { limits: { sessionsPerAddress: 2 } });
}

rigTest("SETUP must come in time, and a connection without it holds a place until then", async (rig) => {
  const acceptor = new Acceptor(rig.hub, { shipped: shippedProfiles() });
  const [prompt, silent] = [memoryLink(rig.clock), memoryLink(rig.clock)];
  for (const { server } of [prompt, silent]) acceptor.admit(server);
  await rig.settle(990);
  const peer = new Scripted(prompt.client);
  assert.equal(acceptor.connections.size, 2);
  await rig.settle();
  assert.deepEqual([peer.closed, acceptor.connections.size], [undefined, 1]);
  assert.equal((await silent.client.closed).code, SessionCode.CONTROL_MESSAGE_TIMEOUT);
  assertRefusals(rig.hub.meter, { setupTime: 1 });
  peer.close();
}, { limits: { setupTime: 1000 } });
