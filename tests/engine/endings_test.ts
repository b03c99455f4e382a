import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../lib/mod.ts";
import { dial } from "../../lib/transport/mod.ts";
import { DoneCode, ResetCode } from "../../lib/wire/mod.ts";
import { burst, doneCode, narrow, range } from "../hub/delivery/shaping.ts";
import { until } from "../relay/workers/support.ts";
import { ENGINE } from "../support/cli.ts";
import { localRelay } from "../support/relay.ts";
import { Scripted } from "../support/scripted.ts";
import { assertStrictEndings } from "../support/strict_receiver.ts";

const TRACK = "live/video";
const OBJECTS = range(0, 20);
const test = ENGINE === "quinn" ? Deno.test : Deno.test.ignore;

/** A scripted peer's request, once the relay has accepted it. The session closes when it goes out of scope. */
async function ask(url, request) {
  const connection = await dial(new URL(url), { protocols: ["moqt-22"] });
  const peer = new Scripted(connection, connection.path === undefined ? { path: "/live" } : {});
  const exchange = request(peer);
  await until(() => exchange.messages.length > 0);
  return Object.assign(exchange, { [Symbol.dispose]: () => peer.close() });
}

for (const transport of ["quic", "https"]) {
  test(`on ${transport}, a strict receiver that is shed sees resets and no malformed track`, async () => {
    await using relay = await localRelay({ ...narrow({ maxHold: 300 }) });
    using publisher = await ask(relay.quic, (peer) => peer.publish(TRACK));
    using strict = await ask(relay[transport], (peer) => peer.subscribe(TRACK));
    const client = await connect(relay[transport]);
    using _ = { [Symbol.dispose]: () => client.close() };
    const reader = await client.subscribe("live", "video");
    const read = Array.fromAsync(reader);
    const resets = () => strict.streams.filter(({ end }) => end === "reset");

    // Each Group takes the profile's rate 2 s, and the next comes after half a second.
    let group = 0;
    await until(async () => {
      burst(publisher.subgroup(group++, { endsGroup: true }), OBJECTS).fin();
      await sleep(500);
      return resets().length >= 3;
    });
    publisher.subgroup(group, { endsGroup: true }).objects(0).fin();
    publisher.done();
    await until(() => doneCode(strict) !== undefined && strict.streams.every(({ end }) => end));

    assertStrictEndings(strict.streams, (each) => each === group ? [0] : OBJECTS);
    assert.deepEqual(new Set(resets().map(({ code }) => code)), new Set([ResetCode.DELIVERY_TIMEOUT]));
    assert.ok(strict.streams.every(({ header }) => header.endsGroup));
    assert.equal(strict.streams.find(({ header }) => header.group === group).end, "fin");
    assert.ok((await read).some((object) => object.group === group));
    assert.deepEqual([doneCode(strict), (await reader.ended).code], [
      DoneCode.TRACK_ENDED,
      DoneCode.TRACK_ENDED,
    ]);
  });

  test(`on ${transport}, SUBGROUP_DELIVERY_TIMEOUT takes back what stands before a FIN`, async () => {
    await using relay = await localRelay({ profile: "reliable" });
    using publisher = await ask(relay.quic, (peer) => peer.publish(TRACK));
    using strict = await ask(relay[transport], (peer) => peer.subscribe(TRACK, { subgroupTimeout: 1000 }));
    const stream = publisher.subgroup(0).objects(0);
    await until(() => strict.locations.length === 1);

    // The Object is more than the stream's flow control window.
    strict.peer.stopReading();
    stream.object(1, { payload: new Uint8Array(4_000_000) }).fin();
    await until(async () => {
      const sessions = await (await fetch(`${relay.http}/api/sessions`)).json();
      return sessions.some(({ classes }) => classes.some(({ timeouts }) => timeouts > 0));
    });
    strict.peer.resumeReading();
    await until(() => strict.streams[0].end);
    assert.deepEqual([strict.locations, strict.streams[0].code], [["0/0"], ResetCode.DELIVERY_TIMEOUT]);
  });
}
