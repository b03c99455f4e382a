import assert from "node:assert/strict";
import { AuthUnavailableError, decideByHook } from "../../lib/auth/mod.ts";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { RequestCode, SessionCode } from "../../lib/wire/mod.ts";
import { rigTest } from "../support/rig.ts";
import { ASK, value } from "./support.ts";

/** Puts a hook before the rig's hub, and gives the calls that it gets. */
function hook(rig, answer) {
  const calls = [];
  const authorize = (session, { signal }) => answer(calls.push({ ...session, signal }), session);
  const acceptor = new Acceptor(rig.hub, {
    shipped: shippedProfiles(),
    decide: decideByHook(authorize, rig.hub.clock),
  });
  rig.admit = (connection) => acceptor.admit(connection);
  return calls;
}

const sessionOf = ({ hub }) => [...hub.peers][0]?.session;

rigTest("A hook that hangs refuses its session after 2 s, and is told so", async (rig) => {
  const calls = hook(rig, () => new Promise(() => {}));
  const peer = rig.peer();
  await rig.clock.advance(1900);
  assert.equal(calls[0].signal.aborted, false);
  await rig.clock.advance(200);
  assert.equal((await peer.connection.closed).code, SessionCode.UNAUTHORIZED);
  assert.ok(calls[0].signal.aborted);
  assert.equal(rig.hub.meter.refusals.get("unauthorized"), 1);
});

rigTest(
  "A hook that cannot decide for now closes its session with a code that invites it back",
  async (rig) => {
    hook(rig, () => Promise.reject(new AuthUnavailableError("the database is down")));
    const peer = rig.peer();
    await rig.settle();
    assert.equal((await peer.connection.closed).code, SessionCode.INTERNAL_ERROR);
    assert.equal(rig.hub.meter.refusals.get("authUnavailable"), 1);
  },
);

for (const [what, last] of Object.entries({ refuses: () => false, hangs: () => new Promise(() => {}) })) {
  rigTest(
    `The hook is asked again after each ttl, and the session is closed when it ${what}`,
    async (rig) => {
      const calls = hook(rig, (count) => count < 3 ? { ttl: 10 } : last());
      const peer = rig.peer();
      await rig.clock.advance(19_000);
      assert.equal(calls.length, 2);
      assert.ok(sessionOf(rig).isOpen);
      await rig.clock.advance(60_000);
      assert.equal((await peer.connection.closed).code, SessionCode.UNAUTHORIZED);
      assert.equal(calls.length, 3);
    },
  );
}

rigTest(
  "A narrower answer revokes what it no longer allows, and the last holds until it comes",
  async (rig) => {
    const second = Promise.withResolvers();
    hook(rig, (count) => count === 1 ? { subject: "ann", ttl: 1 } : second.promise);
    const peer = rig.peer();
    await rig.clock.advance(1500);
    const [kept, lost] = ["kept", "lost"].map((namespace) => ASK.PUBLISH_NAMESPACE(peer, namespace));
    await rig.settle();
    const announced = () => rig.hub.scopes.get("/").namespaces.firstHand.flat().sort();
    assert.deepEqual(announced(), ["kept", "lost"]);
    second.resolve({ publish: ["kept"], subject: "bob", profile: "3g" });
    await rig.settle();
    assert.deepEqual(announced(), ["kept"]);
    assert.deepEqual([kept, lost].map(({ messages }) => messages[0].kind), ["REQUEST_OK", "REQUEST_OK"]);
    const again = ASK.PUBLISH_NAMESPACE(peer, "lost");
    await rig.settle();
    assert.equal(again.refusal, RequestCode.UNAUTHORIZED);
    const [{ subject, profile }] = rig.hub.peers;
    assert.deepEqual([subject, profile.name], ["ann", "3g"]);
  },
);

rigTest(
  "The hook is asked again with the last token that was presented, and not after the session's end",
  async (rig) => {
    const calls = hook(rig, () => ({ ttl: 1 }));
    const peer = rig.peer({ path: "/?jwt=old" });
    await rig.settle();
    ASK.PUBLISH_NAMESPACE(peer, "room", { tokens: [value("new")] });
    await rig.clock.advance(1500);
    sessionOf(rig).close();
    await rig.clock.advance(5000);
    assert.deepEqual(calls.map(({ token }) => token), ["old", "new"]);
  },
);
