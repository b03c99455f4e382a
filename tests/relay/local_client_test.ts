import assert from "node:assert/strict";
import { connect, OptionError, startRelay } from "../../lib/mod.ts";
import { assertFlows } from "../support/embedding.ts";
import { localRelay } from "../support/relay.ts";

Deno.test("A client in the process shares a path with the network's, beyond the hook and the limits", async () => {
  await using relay = await localRelay({
    authorize: ({ token }) => token === "yes",
    limits: { sessions: 1, tracks: 1 },
  });
  const own = await relay.connect({ path: "/live/ü", subject: "app" });
  const far = await connect(`${relay.quic}/ü`, { token: "yes" });
  await assertFlows(own, far, "down");
  await assertFlows(own, far, "second");
  await assertFlows(far, own, "up");
  const { subject, transport, profile } = relay.sessions()[0].view();
  assert.deepEqual([subject, transport, profile], ["app", "memory", "reliable"]);
  await assert.rejects(relay.connect({ path: "live" }), OptionError);
});

Deno.test("Small, large and datagram Objects pass whole between clients in the process", async () => {
  await using relay = await startRelay({ listen: false });
  const writer = await (await relay.connect()).publish("room", "data");
  const objects = (await (await relay.connect()).subscribe("room", "data"))[Symbol.asyncIterator]();
  const payloads = [...Array(1000).keys()].map((index) =>
    new Uint8Array(index % 400 ? 9 : 900_000).fill(index)
  );
  for (const payload of payloads) writer.write(payload);
  for (const payload of payloads) assert.deepEqual((await objects.next()).value.payload, payload);
  writer.nextGroup();
  writer.write(Uint8Array.of(7), { subgroup: "datagram" });
  assert.deepEqual((await objects.next()).value.payload, Uint8Array.of(7));
});

Deno.test("A drain neither sends away nor waits for a client in the process, which ends with the relay", async () => {
  const relay = await startRelay({ listen: false });
  const own = await relay.connect();
  await relay.drain({ timeout: 3_600_000 });
  assert.deepEqual([(await own.closed).code, own.goingAway], [0, false]);
  await assert.rejects(relay.connect(), /the relay has been closed/);
});
