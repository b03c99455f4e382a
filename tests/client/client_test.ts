import assert from "node:assert/strict";
import { openClient } from "../../lib/client/mod.ts";
import { Hub } from "../../lib/hub/mod.ts";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { RequestCode } from "../../lib/wire/mod.ts";

const byte = (value) => Uint8Array.of(value);
const values = (objects) => objects.map(({ payload }) => payload[0]);

/** Reads in the background into the array that it returns. */
function collect(iterable) {
  const items = [];
  (async () => {
    for await (const item of iterable) items.push(item);
  })();
  return items;
}

/** A test with two clients of one hub, after which no timer may be left. */
function clientTest(name, body, options = {}) {
  Deno.test(name, async () => {
    const clock = new VirtualClock();
    const hub = new Hub({ clock });
    const run = (promise) => clock.run(promise);
    const join = () => {
      const link = memoryLink(clock, options);
      hub.open(link.server).then((session) => hub.attach(session, { profile: UNSHAPED }));
      return run(openClient(link.client, { clock }));
    };
    const [pub, sub] = [await join(), await join()];
    const pair = async (subscribing, publishing) => ({
      writer: await run(pub.publish("a", "t", { firstGroup: 0, ...publishing })),
      reader: await run(sub.subscribe("a", "t", subscribing)),
    });
    await body({ hub, pub, sub, run, pair, tick: (ms = 50) => clock.advance(ms) });
    await run(Promise.all([pub.close(), sub.close()]));
    await run(hub.close());
    await clock.advance(10);
    assert.equal(clock.pending, 0, "a timer is left");
  });
}

for (const resets of [true, false]) {
  const mode = resets ? "with resets" : "without resets";

  clientTest(`${mode}, a published track arrives whole and then ends`, async ({ pair, run, tick }) => {
    const { writer, reader } = await pair({ ordered: true });
    const objects = collect(reader);
    writer.write(byte(1));
    writer.write(byte(2));
    writer.nextGroup(2n ** 63n);
    writer.write(byte(3));
    await run(writer.end());
    assert.deepEqual(await run(reader.ended), { code: 2, reason: "" });
    await tick();
    assert.deepEqual(objects.map(({ group, object, payload }) => [group, object, payload[0]]), [[0, 0, 1], [
      0,
      1,
      2,
    ], [2n ** 63n, 0, 3]]);
  }, { resets });

  clientTest(`${mode}, a namespace is seen to come and go`, async ({ pub, sub, run, tick }) => {
    const events = collect(sub.namespaces("a"));
    const withdraw = await run(pub.announce("a/é"));
    await tick();
    withdraw();
    await tick(1000);
    assert.deepEqual(events, [true, false].map((announced) => ({ namespace: ["a", "é"], announced })));
  }, { resets });

  clientTest(
    `${mode}, a track on demand is subscribed to until its reader leaves`,
    async ({ hub, pub, sub, run, pair, tick }) => {
      await assert.rejects(run(sub.subscribe("a", "t")), { code: RequestCode.DOES_NOT_EXIST });
      await run(pub.announce("a"));
      const { writer, reader } = await pair({}, { onDemand: true });
      writer.write(byte(1));
      const iterator = reader[Symbol.asyncIterator]();
      assert.equal((await run(iterator.next())).value.payload[0], 1);
      await iterator.return();
      await tick(2000);
      assert.deepEqual([...hub.peers].map(({ subscriptions }) => subscriptions.size), [0, 0]);
      assert.ok(![...hub.scopes.get("/").tracks.values()].some(({ live }) => live));
    },
    { resets },
  );
}

for (
  const [start, expected] of [["next-object", [2, 3]], ["next-group", [3]], [{ group: 0, object: 0 }, [
    1,
    2,
    3,
  ]]]
) {
  clientTest(`a subscription from ${JSON.stringify(start)} begins there`, async ({ pub, sub, run, tick }) => {
    const writer = await run(pub.publish("a", "t", { firstGroup: 0 }));
    writer.write(byte(1));
    await tick();
    assert.deepEqual(await run(sub.status("a", "t")), { largest: { group: 0, object: 0 } });
    const objects = collect(await run(sub.subscribe("a", "t", { start, ordered: true })));
    writer.write(byte(2));
    await tick();
    writer.nextGroup();
    writer.write(byte(3));
    await tick();
    assert.deepEqual(values(objects), expected);
  });
}

clientTest("a subscription can wait for its publisher", async ({ pub, sub, run, tick }) => {
  await assert.rejects(run(sub.subscribe("a", "t", { wait: 0.5 })), { code: RequestCode.TIMEOUT });
  const waiting = sub.subscribe("a", "t", { wait: Infinity });
  await tick(20_000);
  await run(pub.publish("a", "t"));
  assert.equal((await run(waiting)).largest, undefined);
});

clientTest("a paused subscription gets Objects once it is resumed", async ({ pair, run, tick }) => {
  const { writer, reader } = await pair({ paused: true });
  const objects = collect(reader);
  writer.write(byte(1));
  writer.nextGroup();
  await tick();
  await run(
    Promise.all(Array.from({ length: 200 }, (_, priority) => reader.update({ paused: false, priority }))),
  );
  writer.write(byte(2));
  await tick();
  assert.deepEqual(values(objects), [2]);
});

clientTest("Properties, priority and datagrams arrive as they were written", async ({ pair, tick }) => {
  const properties = [{ type: 0x40, value: 2n ** 60n }, { type: 0x41, value: byte(9) }];
  const { writer, reader } = await pair({}, { priority: 7, properties });
  const objects = collect(reader);
  for (const subgroup of [4, "datagram"]) {
    writer.write(byte(1), { subgroup, properties });
    await tick();
  }
  assert.deepEqual(reader.properties, [{ type: 0x0e, value: 7 }, ...properties]);
  assert.deepEqual(
    objects,
    [4, undefined].map((subgroup, object) => ({
      group: 0,
      object,
      subgroup,
      priority: 7,
      properties,
      payload: byte(1),
    })),
  );
});

clientTest("ready holds a writer to the link's rate", async ({ pub, hub, run }) => {
  const writer = await run(pub.publish("a", "t"));
  await run((async () => {
    for (let count = 0; count < 40; count++) {
      writer.write(new Uint8Array(50_000));
      await writer.ready();
    }
  })());
  assert.ok(hub.clock.now() > 1000, `2 MB were taken in ${hub.clock.now()} ms`);
}, { rate: 1_000_000, streamWindow: 100_000 });

clientTest("a reader that falls behind loses datagrams and no streamed Object", async ({ pair, tick }) => {
  const { writer, reader } = await pair();
  for (let count = 0; count < 10; count++) {
    writer.write(new Uint8Array(500_000).fill(count));
    await tick();
  }
  writer.write(byte(99), { subgroup: "datagram" });
  await tick();
  const objects = collect(reader);
  await tick();
  assert.deepEqual(values(objects), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  await assert.rejects(Array.fromAsync(reader), /already being read/);
});

clientTest(
  "bad arguments to a request are refused before anything is sent",
  async ({ hub, pub, run, tick }) => {
    const long = Array(33).fill("a");
    for (
      const [call, message] of [
        [() => pub.publish("a", "t", { priority: 300 }), /priority.*300/],
        [() => pub.publish("a", "t", { firstGroup: 1.5 }), /Group ID/],
        [() => pub.publish("a", "t", { properties: [{ type: 1, value: 1 }] }), /Property 1/],
        [() => pub.publish("a", "t", { properties: [{ type: 0x22, value: 9 }] }), /GROUP_ORDER/],
        [
          () => pub.publish("a", "t", { properties: [{ type: 1, value: new Uint8Array(65_000) }] }),
          /at most/,
        ],
        [() => pub.publish(long, "t"), /32 fields/],
        [() => pub.publish(".session", "t", { onDemand: true }), /reserved/],
        [() => pub.announce("."), /reserved/],
        [() => pub.announce("a//b"), /empty field/],
        [() => pub.status("a", "t".repeat(5000)), /4096/],
        [() => pub.subscribe(long, "t"), /32 fields/],
        [() => pub.subscribe("a", "t", { priority: 300 }), /priority.*300/],
        [() => pub.subscribe("a", "t", { wait: -1 }), /wait/],
        [() => pub.subscribe("a", "t", { timeout: NaN }), /timeout/],
        [() => pub.subscribe("a", "t", { start: "latest" }), /latest/],
        [() => pub.subscribe("a", "t", { start: { group: -1, object: 0 } }), /Group ID/],
      ]
    ) await assert.rejects(call, { name: "RangeError", message });
    await tick();
    assert.equal(hub.scopes.get("/").tracks.size, 0);
    await run(pub.publish("a", "t"));
    await assert.rejects(pub.publish("a", "t"), /already publishes/);
  },
);

clientTest("bad arguments to a writer or a reader leave the track as it was", async ({ pair, run, tick }) => {
  const { writer, reader } = await pair({}, { firstGroup: 5 });
  const objects = collect(reader);
  const big = { type: 1, value: new Uint8Array(40_000) };
  assert.throws(() => writer.write("text"), TypeError);
  assert.throws(() => writer.write(byte(1), { subgroup: -1 }), /Subgroup ID/);
  assert.throws(() => writer.write(byte(1), { properties: [{ type: 2, value: byte(1) }] }), /Property 2/);
  assert.throws(() => writer.write(byte(1), { properties: [big, big] }), /65536/);
  await assert.rejects(reader.update({ priority: 300 }), /priority/);
  assert.deepEqual(writer.write(byte(1)), { group: 5, object: 0 });
  writer.nextGroup();
  assert.throws(() => writer.nextGroup(5), /must increase/);
  await run(writer.end());
  assert.throws(() => writer.nextGroup(), /has ended/);
  await tick();
  assert.deepEqual(values(objects), [1]);
});

clientTest("calls after close fail at once", async ({ pub, sub, pair, run }) => {
  const { writer, reader } = await pair();
  await run(Promise.all([sub.close(), pub.close()]));
  assert.equal((await reader.ended).lost, true);
  assert.throws(() => writer.write(byte(1)), { name: "ClosedError" });
  await run(Promise.all([writer.ready(), writer.end()]));
  for (
    const call of [
      () => pub.publish("a", "u", { onDemand: true }),
      () => pub.announce("a"),
      () => sub.subscribe("a", "t"),
      () => sub.status("a", "t"),
      () => Array.fromAsync(sub.namespaces()),
    ]
  ) await assert.rejects(call, /session has ended/);
  await assert.rejects(reader.update({ paused: true }), /cannot be updated/);
});

clientTest(
  "GOAWAY gives its URI, refuses new requests and keeps old ones",
  async ({ hub, sub, pair, run, tick }) => {
    const { writer, reader } = await pair();
    const objects = collect(reader);
    for (const { session } of hub.peers) session.sendGoAway({ uri: "moqt://next.example/" });
    assert.equal(await run(sub.goAway), "moqt://next.example/");
    await assert.rejects(run(sub.subscribe("a", "t")), { code: RequestCode.GOING_AWAY });
    writer.write(byte(1));
    await tick();
    assert.deepEqual(values(objects), [1]);
  },
);
