import assert from "node:assert/strict";
import { Body, SessionCode, Status } from "../../lib/wire/mod.ts";
import { done, OK, sessionTest, subgroup, subscribeOk } from "./harness.ts";

const BODY = new Body({ payload: Uint8Array.of(0xaa) });
const MOQ_NET = { protocol: "moqt-20", setup: { implementation: "moq-lite-js" } };
const END = { code: 2, reason: "" };

/** Serves a subscription and sends Object 0 of Group 3. */
async function sending(rig, { body = BODY, ...owner } = {}) {
  const served = await rig.serve();
  const writer = served.sender.subgroup({ group: 3, subgroup: 0, hasProperties: false }, {
    order: () => 0,
    ...owner,
  });
  writer.write(0, body, true);
  await rig.tick();
  return { ...served, writer };
}

const FIRST = [0x70, 0, 3, 0, 1, 0xaa];
const RESUMED = [0x30, 0, 3, 5, 1, 0xaa];

const RESETTING_RELAY = { implementation: "sluice-relay/1", resets: 1 };
const FINS = [
  ["another implementation", { implementation: "other" }, "complete"],
  ["a Sluice client that says nothing of resets", { implementation: "sluice/1" }, "cut"],
  ["a Sluice client that can reset", { implementation: "sluice/1", resets: 1 }, "complete"],
  ["a Sluice relay that says nothing of resets", { implementation: "sluice-relay/1" }, "cut"],
  ["a Sluice relay that cannot reset", { implementation: "sluice-relay/1", resets: 0 }, "cut"],
  ["a Sluice relay that can reset", RESETTING_RELAY, "complete"],
];

for (const resets of [true, false]) {
  const mode = resets ? "with resets" : "without resets";
  const cut = resets ? "reset 2" : "fin";

  sessionTest(`${mode}, an abandoned subgroup ends with ${cut}`, { resets }, async (rig) => {
    (await sending(rig)).writer.abandon(2);
    await rig.tick();
    assert.deepEqual([rig.unis[1].bytes, rig.unis[1].end], [FIRST, cut]);
  });

  for (const implementation of ["other", "sluice-relay"]) {
    const reopens = resets || implementation === "sluice-relay";
    sessionTest(`${mode}, a suspended subgroup to "${implementation}" ${reopens ? "reopens" : "jumps"}`, {
      resets,
      setup: { implementation },
    }, async (rig) => {
      const { writer } = await sending(rig);
      writer.suspend(2);
      writer.write(5, BODY, false);
      await rig.tick();
      assert.deepEqual(
        rig.unis.slice(1).map(({ bytes, end }) => [bytes, end]),
        reopens ? [[FIRST, cut], [RESUMED, undefined]] : [[[...FIRST, 4, 1, 0xaa], undefined]],
      );
    });
  }

  sessionTest(`${mode}, a failed fill never ends in a bare FIN`, { resets }, async (rig) => {
    const range = { start: { group: 1, object: 0 }, end: { group: 2, object: 9 } };
    const writer = (await rig.serve()).sender.fill({ id: 0, range, descending: false }, { order: () => 0 });
    await rig.tick();
    writer.fail(2);
    await rig.tick();
    assert.deepEqual([rig.unis[1].bytes, rig.unis[1].end], [resets ? [5, 0] : [5, 0, 0x81, 0x0c, 2, 9], cut]);
  });

  sessionTest(
    `${mode}, a cancelled subscription reaches the publisher as STOP_SENDING`,
    { resets },
    async (rig) => {
      const { receiver, stream, heard } = await rig.receive();
      receiver.cancel(2);
      await rig.tick();
      assert.deepEqual([stream.messages.slice(1).map(({ params }) => params), stream.end], [
        resets ? [] : [{ forward: false }],
        cut,
      ]);
      stream.write(OK);
      await rig.tick(600);
      assert.deepEqual([stream.stopped, heard], [resets ? 2 : 0, ["established"]]);
    },
  );

  for (const [peer, setup, end] of FINS) {
    sessionTest(`${mode}, the FIN of ${peer} reads as "${end}"`, { resets, setup }, async (rig) => {
      const { heard } = await rig.receive();
      (await rig.uni(subgroup())).fin();
      await rig.tick();
      assert.equal(heard.at(-1), end);
    });
  }

  sessionTest(`${mode}, SETUP says ${resets ? "so" : "nothing of them"}`, { resets }, (rig) => {
    assert.equal(rig.unis[0].messages[0].resets, resets ? 1 : undefined);
  });

  const closes = resets ? undefined : [SessionCode.DATA_STREAM_TIMEOUT, /not read for 10 s/];
  sessionTest(
    `${mode}, a blocked write that was ended ${resets ? "is reset" : "closes the session"} after 10 s`,
    { resets, closes, readsData: false, streamWindow: 1000 },
    async (rig) => {
      const { writer } = await sending(rig, { body: new Body({ payload: new Uint8Array(200_000) }) });
      writer.finish();
      await rig.tick(9500);
      assert.deepEqual([rig.closed, writer.blocked], [undefined, true]);
      await rig.tick(1500);
      if (resets) {
        await assert.rejects(async () => {
          while (await rig.unis[1].receive.read());
        }, { code: 5 });
      }
    },
  );
}

sessionTest(
  "a stream that gets no credit stalls after 10 s and is left out of the count",
  { maxStreams: 1 },
  async (rig) => {
    let stalls = 0;
    const { sender, stream } = await sending(rig, { stalled: () => stalls++ });
    await rig.tick(11_000);
    sender.abort(END);
    await rig.tick();
    assert.deepEqual([stalls, stream.messages.at(-1).streams], [1, 0]);
  },
);

sessionTest(
  "streams that wait for credit are dropped when the subscriber cancels",
  { maxStreams: 1 },
  async (rig) => {
    const { sender, stream } = await rig.serve();
    for (let group = 0; group < 32; group++) {
      const writer = sender.subgroup({ group, subgroup: 0, hasProperties: false }, { order: () => 0 });
      writer.write(0, BODY, true);
      writer.finish();
    }
    assert.ok(rig.session.streams.full);
    stream.send.reset(1);
    await rig.tick();
    assert.ok(!rig.session.streams.full);
  },
);

sessionTest("PUBLISH_DONE follows the data and counts its streams", { receipts: true }, async (rig) => {
  const { sender, stream, writer } = await sending(rig);
  writer.finish();
  stream.fin();
  await rig.clock.run(sender.finish(END));
  await rig.tick();
  assert.deepEqual([rig.unis[1].end, stream.messages.at(-1).streams, stream.end], ["fin", 1, "fin"]);
});

sessionTest("@moq/net gets no LARGEST_OBJECT and no PUBLISH_DONE", MOQ_NET, async (rig) => {
  const { sender, stream } = await rig.serve({ largest: { group: 1, object: 1 } });
  sender.abort(END);
  await rig.tick();
  assert.deepEqual([stream.messages.map(({ params }) => params), stream.end], [[{}], "fin"]);
});

sessionTest("@moq/net gets End of Group for End of Track, and cancels with FIN", MOQ_NET, async (rig) => {
  const { stream, ends } = await sending(rig, { body: new Body({ status: Status.END_OF_TRACK }) });
  stream.fin();
  await rig.tick();
  assert.deepEqual([rig.unis[1].bytes.at(-1), ends.length], [Status.END_OF_GROUP, 1]);
});

sessionTest(
  "@moq/net gets a plain SUBSCRIBE and never an update",
  { ...MOQ_NET, resets: false },
  async (rig) => {
    const { receiver, stream } = await rig.receive(undefined, { params: { forward: false, newGroup: 1 } });
    receiver.update({ forward: true });
    receiver.cancel();
    await rig.tick();
    assert.deepEqual([stream.messages.map(({ params }) => params), stream.end], [[{}], "fin"]);
  },
);

sessionTest("@moq/net's count of 0 streams is not believed", MOQ_NET, async (rig) => {
  const { heard } = await rig.receive([subscribeOk(), done(0)]);
  (await rig.uni(subgroup())).fin();
  await rig.tick(400);
  assert.deepEqual(heard, ["established", "0/0", "complete", "ended: over"]);
});

for (const [resets, mark] of [[undefined, []], [0, [0]], [1, [0]]]) {
  sessionTest(`a FIN that proves nothing is passed to a relay whose SETUP has resets ${resets}`, {
    setup: { implementation: "sluice-relay/1", resets },
  }, async (rig) => {
    (await sending(rig)).writer.cut();
    await rig.tick();
    assert.deepEqual([rig.unis[1].bytes, rig.unis[1].end], [[...FIRST, ...mark], "fin"]);
  });
}

sessionTest(
  "a relay that can reset marks a FIN that proves nothing",
  { setup: RESETTING_RELAY },
  async (rig) => {
    const { heard } = await rig.receive();
    (await rig.uni(subgroup(), [0])).fin();
    await rig.tick();
    assert.deepEqual(heard, ["established", "0/0", "cut"]);
  },
);

sessionTest("from any other peer that mark is a truncated Object", {
  closes: [SessionCode.PROTOCOL_VIOLATION, /ends inside an Object/],
}, async (rig) => {
  await rig.receive();
  (await rig.uni(subgroup(), [0])).fin();
});

for (const [peer, setup, ms] of [["Sluice", RESETTING_RELAY, 300], ["another peer", {}, 2000]]) {
  sessionTest(`a counted stream that ${peer} reset before its header is awaited for ${ms} ms`, {
    setup,
  }, async (rig) => {
    const { heard, stream } = await rig.receive();
    (await rig.uni()).send.reset(2);
    stream.write(done(1));
    await rig.tick(ms - 10);
    assert.deepEqual(heard, ["established"]);
    await rig.tick(20);
    assert.deepEqual(heard, ["established", "ended: over"]);
  });
}

for (
  const [peer, said, reason] of [["cannot", undefined, /not all of its Objects/], ["can", 1, /ended: $/]]
) {
  sessionTest(`a missing stream of a Sluice client that ${peer} reset is judged by the client's transport`, {
    resets: said === undefined,
    setup: { implementation: "sluice/1", resets: said },
  }, async (rig) => {
    const { heard } = await rig.receive([subscribeOk(), { ...done(1), reason: "" }]);
    await rig.tick(10_100);
    assert.match(heard.at(-1), reason);
  });
}
