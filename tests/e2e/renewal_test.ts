import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { generateKey, parseKeys, signToken } from "../../lib/auth/mod.ts";
import { connect } from "../../lib/client/portable.ts";
import { localRelay } from "../support/relay.ts";

Deno.test("A reconnecting client renews short tokens on both transports, and no message is lost or repeated", async () => {
  const authKey = JSON.stringify(await generateKey());
  const keys = await parseKeys(authKey);
  await using relay = await localRelay({ authKey });
  let issued = 0;
  const token = () => {
    issued++;
    return signToken({ publish: "room", subscribe: "room", exp: Math.ceil(Date.now() / 1000) + 3 }, keys);
  };
  const publisher = await connect(relay.quic, { reconnect: true, token });
  const viewer = await connect(relay.ws, { reconnect: true, token });
  const writer = await publisher.publish("room", "chat");
  const reading = Array.fromAsync(
    await viewer.subscribe("room", "chat"),
    ({ payload }) => new TextDecoder().decode(payload),
  );
  const sent = [];
  while (issued < 6) {
    if (sent.length % 7 === 0) writer.nextGroup();
    writer.write(new TextEncoder().encode(sent[sent.length] = String(sent.length)));
    await sleep(20);
  }
  await sleep(500);
  await writer.end();
  assert.deepEqual(await reading, sent);
  await Promise.all([publisher.close(), viewer.close()]);
});
