import assert from "node:assert/strict";
import { connect } from "../../../lib/mod.ts";
import { EventCounts, EventFeed, EventStream } from "../../../lib/web/mod.ts";
import { assertFlows, mountedRelay } from "../../support/embedding.ts";
import { eventsIn } from "../../support/event_sink.ts";
import { VirtualClock } from "../../support/network/virtual_clock.ts";
import { localRelay } from "../../support/relay.ts";

function streamOnClock() {
  const rig = { clock: new VirtualClock(), counts: new EventCounts() };
  const feed = new EventFeed((listener) => {
    rig.emit = listener;
    return () => rig.emit = undefined;
  });
  const { route } = new EventStream(feed, rig);
  rig.respond = () => route.handle();
  rig.open = async () => {
    const reader = route.handle().body.getReader();
    const read = async () => new TextDecoder().decode((await reader.read()).value);
    assert.equal(await read(), ": open\n\n");
    return { read, cancel: () => reader.cancel() };
  };
  return rig;
}

Deno.test("a quiet stream gets heartbeats, and nothing listens before the first reader or after the last", async () => {
  const rig = streamOnClock();
  rig.respond();
  await rig.clock.advance(1);
  assert.equal(rig.emit, undefined);
  const reader = await rig.open();
  assert.equal(await rig.clock.run(reader.read()), ": heartbeat\n\n");
  const pending = reader.read();
  await rig.clock.advance(1);
  await Promise.all([reader.cancel(), pending]);
  assert.deepEqual([rig.emit, rig.clock.pending], [undefined, 0]);
});

Deno.test("a reader that falls behind is cut off and holds up no other, and readers are limited", async () => {
  const rig = streamOnClock();
  const [slow, quick] = [await rig.open(), await rig.open()];
  for (let n = 1; n <= 200; n++) {
    rig.emit({ type: "big", text: "x".repeat(100_000) });
    assert.match(await quick.read(), new RegExp(`^id: \\S+_${n}\n`));
  }
  assert.deepEqual([await slow.read(), await slow.read()], [": cut off for reading too slowly\n\n", ""]);
  assert.equal(rig.counts.slowReaders, 1);
  for (let n = 1; n < 64; n++) await rig.open();
  assert.equal(rig.respond().status, 503);
});

for (const [where, start] of [["on the relay's port", localRelay], ["within an application", mountedRelay]]) {
  Deno.test(`/api/events ${where} is guarded, and runs to the relay's last event`, async () => {
    await using relay = await start({ adminToken: "first" });
    const ask = (token, { headers, ...init } = {}) =>
      fetch(`${relay.http}/api/events`, {
        ...init,
        headers: { ...headers, authorization: `Bearer ${token}` },
      });
    const status = (response) => response.text().then(() => response.status);
    assert.equal(await ask("wrong").then(status), 401);
    assert.equal(await ask("first", { headers: { origin: "https://other.test" } }).then(status), 403);
    assert.equal(await ask("first", { method: "HEAD" }).then(status), 200);
    const outdated = await ask("first");
    await relay.update({ adminToken: "second" });
    assert.deepEqual(await Array.fromAsync(eventsIn(outdated)), []);

    const response = await ask("second");
    assert.equal(response.headers.get("content-type"), "text/event-stream");
    const events = eventsIn(response);
    const client = await connect(relay.ws);
    assert.equal((await events.next()).value.type, "session.open");
    await assertFlows(client, client);
    const [rest] = await Promise.all([Array.fromAsync(events), relay.close(), client.closed]);
    assert.deepEqual(rest.map(({ type }) => type), ["track.start", "session.close", "track.end"]);
  });
}

Deno.test("a crowd of connections does not push a reader of the events out", async () => {
  await using relay = await localRelay({ limits: { handshakes: 2 } });
  const events = eventsIn(await fetch(`${relay.http}/api/events`));
  const crowd = [];
  while (crowd.length < 8) crowd.push(await Deno.connect({ hostname: "127.0.0.1", port: relay.httpPort }));
  await crowd[0].read(new Uint8Array(1));
  await relay.connect();
  assert.equal((await events.next()).value.type, "session.open");
  await events.return();
  for (const socket of crowd) socket.close();
});
