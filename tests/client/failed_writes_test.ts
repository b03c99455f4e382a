import assert from "node:assert/strict";
import { DeliveryError } from "../../lib/client/mod.ts";
import { parseName, Property } from "../../lib/wire/mod.ts";
import { rigTest, rigTestBothWays } from "../support/rig.ts";

const BYTE = Uint8Array.of(1);

async function writing(rig, options) {
  const client = await rig.client();
  return {
    client,
    writer: await rig.clock.run(client.publish("live", "video", { firstGroup: 5, ...options })),
  };
}

rigTest("a bad write throws at once, and leaves the track as it was", async (rig) => {
  const { writer } = await writing(rig);
  const subscriber = await rig.subscriber();
  const having = (type, value) => () => writer.write(BYTE, { properties: [{ type, value }] });
  writer.write(BYTE);
  assert.throws(having(Property.PRIOR_OBJECT_GAP, 1), /covers an Object/);
  writer.nextGroup(10);
  assert.throws(() => writer.nextGroup(7), /must increase/);
  assert.throws(having(Property.PRIOR_GROUP_GAP, 5), /covers an Object/);
  assert.throws(having(Property.PRIOR_GROUP_GAP, 11), RangeError);
  assert.throws(having(Property.IMMUTABLE, Uint8Array.of(1)), RangeError);
  assert.throws(() => writer.write(new Uint8Array(1500), { subgroup: "datagram" }), /does not fit the 1200/);
  assert.deepEqual(having(Property.PRIOR_GROUP_GAP, 4)(), { group: 10, object: 0 });
  assert.throws(having(Property.PRIOR_GROUP_GAP, 3), /differ/);
  writer.write(new Uint8Array(1190), { subgroup: "datagram" });
  await rig.clock.run(writer.end());
  assert.ok(subscriber.locations.includes("10/0"));
});

rigTestBothWays("an Object that the relay refuses fails `ready` and `end`", async (rig) => {
  const { writer } = await writing(rig);
  writer.write(new Uint8Array(5000));
  assert.match((await rig.clock.run(writer.failed)).message, /the relay refused an Object: .*1000 bytes/);
  await assert.rejects(writer.ready(), DeliveryError);
  await assert.rejects(rig.clock.run(writer.end()), DeliveryError);
}, { limits: { objectSize: 1000 } });

rigTestBothWays("`end` learns of the refusal of the last Object", async (rig) => {
  const { writer } = await writing(rig);
  writer.write(new Uint8Array(5000));
  await assert.rejects(rig.clock.run(writer.end()), /refused an Object/);
}, { limits: { objectSize: 1000 } });

rigTest("a lost session fails a writer, and no rejection goes unhandled", async (rig) => {
  const { client, writer } = await writing(rig);
  rig.link(client).sever();
  writer.write(BYTE);
  const unheeded = [writer.ready(), writer.end()];
  await rig.settle(20_000);
  await assert.rejects(unheeded[1], /the session has ended/);
  await assert.rejects(writer.ready(), DeliveryError);
});

rigTest("closing the session fails only a writer that had more to send", async (rig) => {
  const { client, writer: idle } = await writing(rig);
  const busy = await rig.clock.run(client.publish("live", "audio"));
  await rig.settled(idle.write(BYTE));
  busy.write(BYTE);
  await rig.clock.run(client.close());
  await idle.end();
  await assert.rejects(busy.end(), DeliveryError);
});

rigTestBothWays("a subscriber that leaves a track on demand is no failure", async (rig) => {
  const { client, writer } = await writing(rig, { onDemand: true });
  await rig.clock.run(client.announce("live"));
  const subscriber = await rig.subscriber();
  await rig.settled(writer.write(BYTE));
  subscriber.cancel();
  for (let count = 0; count < 100; count++) await rig.settled(writer.write(BYTE));
  await rig.clock.run(writer.ready());
  await rig.clock.run(writer.end());
  assert.ok(subscriber.locations.includes("5/0"));
});

rigTestBothWays("a PUBLISH that the relay cancels fails the writes that follow", async (rig) => {
  const { writer } = await writing(rig);
  const { upstreams } = rig.hub.scopes.get("/").track(parseName("live", "video")).publishers;
  for (const upstream of upstreams) upstream.receiver.cancel();
  await rig.settle(1000);
  await writer.ready();
  writer.write(BYTE);
  await assert.rejects(writer.ready(), /the relay cancelled the track/);
  await assert.rejects(rig.clock.run(writer.end()), DeliveryError);
  for (const upstream of upstreams) upstream.ended({ code: 0, reason: "" });
});
