import assert from "node:assert/strict";
import { connect } from "../../lib/mod.ts";
import { redact } from "../../lib/relay/redaction.ts";
import { dial } from "../../lib/transport/mod.ts";
import { assertFlows, eventsOf } from "../support/embedding.ts";
import { localRelay } from "../support/relay.ts";
import { Scripted } from "../support/scripted.ts";

const JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm4ifQ.c2ln-bmF0_dXJl";
const OPAQUE = `key-Zq9/${"Zq9".repeat(30)}`;

Deno.test("text loses the session's tokens and what looks like one, and keeps the rest", () => {
  for (
    const [text, tokens, expected] of [
      [`bad token ${JWT}!`, [], "bad token [redacted]!"],
      ["/room&jwt=abc", [], "/room&jwt=[redacted]"],
      ["/room%3Faccess_token%3Dabc", [], "/room%3Faccess_token%3D[redacted]"],
      ["lost https://relay/room?key=abc&a=b today", [], "lost https://relay/room?[redacted] today"],
      [`tv ${OPAQUE}`.slice(0, 64), [OPAQUE], "tv [redacted]"],
      [`x${OPAQUE}${OPAQUE}x`, [OPAQUE], "x[redacted][redacted]x"],
      ["camera of cam", ["cam"], "camera of [redacted]"],
      ["why? the token has expired", ["secret"], "why? the token has expired"],
      ["eyJ".repeat(20_000), [], "eyJ".repeat(20_000).slice(0, 2048)],
    ]
  ) assert.equal(redact(text, tokens), expected);
});

Deno.test("no event has a token that a client put in its path, label, names or last words", async () => {
  await using relay = await localRelay({ authorize: () => ({ subject: "ann" }) });
  const events = eventsOf(relay, "session.open", "session.close", "track.start", "track.end");
  const seen = [];
  for (const token of [JWT, OPAQUE]) {
    const escaped = encodeURIComponent(token);
    const client = await connect(`${relay.ws}/${escaped}?label=${escaped}`, { token });
    await assertFlows(client, client, [token]);
    await client.close();
    for (let count = 0; count < 4; count++) seen.push(await events.take());

    const connection = await dial(new URL(`${relay.ws}?jwt=${escaped}`), { protocols: ["moqt-22"] });
    new Scripted(connection);
    seen.push(await events.take());
    connection.close(0, `could not use ${token}`);
    seen.push(await events.take());
    assert.equal(seen.at(-1).reason, "could not use [redacted]");
    await connection.closed;
  }
  assert.doesNotMatch(JSON.stringify(seen), /Zq9|eyJ|c2ln/);
  assert.deepEqual([seen[0].path, seen[0].label, seen[0].subject], ["/live/[redacted]", "[redacted]", "ann"]);
});

Deno.test("a listener that comes after a track's start gets no token at its end", async () => {
  await using relay = await localRelay({ authorize: () => true });
  const client = await connect(relay.ws, { token: OPAQUE });
  await assertFlows(client, client, [OPAQUE]);
  const events = eventsOf(relay, "track.end");
  await client.close();
  assert.equal((await events.take()).namespace, "[redacted]");
});
