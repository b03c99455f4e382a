import assert from "node:assert/strict";
import { TrackReceiver } from "../../lib/session/mod.ts";
import { encodePairs, ResetCode, SessionCode, Writer } from "../../lib/wire/mod.ts";
import { done, propertiesOf, publish, recorder, sessionTest, subgroup, subscribeOk } from "./harness.ts";

sessionTest("data that overtakes SUBSCRIBE_OK is delivered after it", {}, async (rig) => {
  const { stream, heard } = await rig.receive([]);
  await rig.uni(subgroup());
  rig.raw.sendDatagram(Uint8Array.of(0x0c, 7, 1, 0xaa));
  await rig.tick();
  stream.write(subscribeOk());
  await rig.tick();
  assert.deepEqual(heard, ["established", "0/0", "datagram 1"]);
});

sessionTest("data that overtakes SETUP and PUBLISH is delivered", { setup: null }, async (rig) => {
  const sink = recorder();
  rig.handle = (request) => TrackReceiver.published(rig.session, request, sink).start();
  await rig.uni(subgroup());
  await rig.bidi(publish());
  await rig.uni({ kind: "SETUP" });
  assert.deepEqual(sink.heard, ["established", "0/0"]);
});

sessionTest("a stream whose alias is never explained is stopped", {}, async (rig) => {
  const stream = await rig.uni(subgroup());
  await rig.tick(4000);
  assert.equal(stream.stopped, ResetCode.CANCELLED);
});

sessionTest("PUBLISH_DONE waits for the streams that it counts", {}, async (rig) => {
  const { heard } = await rig.receive([subscribeOk(), done(1)]);
  await rig.tick(1500);
  (await rig.uni(subgroup())).fin();
  await rig.tick();
  assert.deepEqual(heard, ["established", "0/0", "complete", "ended: over"]);
});

sessionTest("PUBLISH_DONE gives up on streams that never come or never end", {}, async (rig) => {
  const missing = await rig.receive([subscribeOk(8), done(1)]);
  const open = await rig.receive([subscribeOk(), done(1)]);
  await rig.uni(subgroup());
  await rig.tick(2100);
  assert.deepEqual([missing.heard.at(-1), open.heard.at(-1)], ["ended: over", "0/0"]);
  await rig.tick(20_000);
  assert.deepEqual(open.heard.slice(2), ["ended: over", "reset"]);
});

sessionTest(
  "a track of Sluice's client is not called complete if its session ends before its streams are read",
  { setup: { implementation: "sluice/1" }, closes: [0, /bye/] },
  async (rig) => {
    const { heard } = await rig.receive([subscribeOk(), { ...done(1), reason: "" }]);
    await rig.uni(subgroup());
    rig.session.close(0, "bye");
    await rig.tick();
    assert.match(heard.join(), /ended: .*not all of its Objects were read/);
  },
);

sessionTest(
  "a subscription that waits for stragglers ends with its session",
  { closes: [0, /bye/] },
  async (rig) => {
    const { stream, heard } = await rig.receive([subscribeOk(), done(3)]);
    stream.send.reset(1);
    await rig.tick();
    rig.session.close(0, "bye");
    await rig.tick();
    assert.deepEqual(heard, ["established", "ended: over"]);
  },
);

sessionTest(
  "a PUBLISH that is started late is established before it ends, and not once it was cancelled",
  {},
  async (rig) => {
    const [sinks, receivers] = [[], []];
    rig.handle = (request) => {
      sinks.push(recorder());
      receivers.push(TrackReceiver.published(rig.session, request, sinks.at(-1)));
    };
    await rig.bidi(publish(), done(0));
    (await rig.bidi(publish(2))).send.reset(1);
    await rig.tick();
    for (const receiver of receivers) receiver.start();
    assert.deepEqual(sinks.map(({ heard }) => heard), [["established", "ended: over"], [
      "refused: the peer cancelled the request",
    ]]);
  },
);

sessionTest("a sink that cancels as an Object begins does not get it", {}, async (rig) => {
  const heard = [];
  const subgroups = () => ({
    begin: () => receiver.cancel(),
    object: () => heard.push("object"),
    end: (how) => heard.push(how),
  });
  const { receiver } = await rig.receive(undefined, { sink: { ...recorder(), subgroup: subgroups } });
  await rig.uni(subgroup());
  assert.deepEqual(heard, ["reset"]);
});

sessionTest("a sink that throws on a timer ends its own session", {
  closes: [SessionCode.INTERNAL_ERROR, /internal/],
}, async (rig) => {
  await rig.receive([subscribeOk(), done(1)], {
    sink: { ...recorder(), ended: () => assert.fail("a fault in the sink") },
  });
  await rig.tick(3000);
});

sessionTest("an unknown mandatory Track Property cancels the subscription", {}, async (rig) => {
  const { heard, stream } = await rig.receive([{
    ...subscribeOk(),
    properties: propertiesOf({ type: 0x4000, value: 1 }),
  }]);
  assert.deepEqual([heard, stream.end], [["refused: unknown mandatory Track Property"], "reset 1"]);
});

sessionTest("Object Properties over 64 KiB stop only their stream", {}, async (rig) => {
  const { heard } = await rig.receive();
  const object = (size) =>
    new Writer().u8(0).prefixed(encodePairs([{ type: 1, value: new Uint8Array(size - 4) }])).u8(1).u8(0)
      .finish();
  const stream = await rig.uni([0x31, 7, 0], object(65_536), object(65_537));
  await rig.tick(600);
  assert.deepEqual([heard, stream.stopped], [["established", "0/0", "reset"], ResetCode.EXCESSIVE_LOAD]);
});
