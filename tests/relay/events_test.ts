import assert from "node:assert/strict";
import { connect, SessionCode, startRelay } from "../../lib/mod.ts";
import { assertFlows, eventsOf } from "../support/embedding.ts";
import { scrape } from "../support/metrics.ts";
import { localRelay } from "../support/relay.ts";

Deno.test("Events have the API's fields and final tallies, and no token", async () => {
  await using relay = await localRelay({ authorize: ({ query }) => ({ subject: query.name }) });
  const events = eventsOf(relay, "session.open", "session.close", "track.start", "track.end");
  const ann = await connect(`${relay.quic}?name=ann&jwt=secret`);
  const seen = [await events.take()];
  const bob = await connect(`${relay.ws}?name=bob`, { token: "secret" });
  seen.push(await events.take());
  const { writer } = await assertFlows(ann, bob);
  const [[session], [track]] = await Promise.all(
    ["sessions", "tracks"].map(async (name) => (await fetch(`${relay.http}/api/${name}`)).json()),
  );
  await writer.end();
  seen.push(await events.take(), await events.take());
  for (const client of [bob, ann]) seen.push((await Promise.all([events.take(), client.close()]))[0]);

  assert.deepEqual(seen.map(({ type, subject, name }) => `${type} ${subject ?? name}`), [
    "session.open ann",
    "session.open bob",
    "track.start chat",
    "track.end chat",
    "session.close bob",
    "session.close ann",
  ]);
  const [opened, , started, ended, viewer, publisher] = seen;
  const extra = (event, view) => Object.keys(event).filter((key) => !(key in view) && key !== "handle");
  assert.deepEqual([extra(opened, session), extra(started, track)], [["type", "time"], ["type", "time"]]);
  assert.deepEqual(extra(viewer, session), ["type", "time", "code", "reason", "local"]);
  assert.deepEqual([started.publishers, ended.publishers, viewer.code, viewer.local], [1, 0, 0, false]);
  assert.ok(viewer.sent.objects > 0 && ended.received.objects > 0);
  assert.equal(publisher.handle, opened.handle);
  assert.equal(publisher.received.bytes, (await scrape(relay.http)).sluice_received_bytes_total);
  assert.doesNotMatch(JSON.stringify(seen), /secret/);
});

Deno.test("Listeners that throw or are removed harm nothing, and closing reports all that was open", async () => {
  const relay = await startRelay({ listen: false });
  const types = ["session.open", "session.close", "track.start", "track.end"];
  const seen = [];
  for (const type of types) {
    relay.on(type, () => assert.fail("thrown"));
    relay.on(type, () => Promise.reject(new Error("rejected")));
    relay.on(type, () => seen.push("removed"))();
    relay.on(type, (event) => seen.push(event.type));
  }
  assert.throws(() => relay.on("session.closed", () => {}), /did you mean session\.close\?/);
  const client = await relay.connect();
  await assertFlows(client, client);
  await relay.close();
  assert.deepEqual(seen, ["session.open", "track.start", "session.close", "track.end"]);
});

Deno.test("A track goes on through a publisher's grace, and ends and starts when it starts over", async () => {
  await using relay = await startRelay({ listen: false, publisherGrace: 60_000 });
  const events = eventsOf(relay, "track.start", "track.end");
  const reader = await relay.connect().then(async (viewer) => {
    const first = await relay.connect();
    (await first.publish("room", "chat", { firstGroup: 10 })).write(Uint8Array.of(1));
    const objects = (await viewer.subscribe("room", "chat", { start: "current-group" }))
      [Symbol.asyncIterator]();
    await objects.next();
    await first.close();
    return objects;
  });
  const second = await relay.connect();
  (await second.publish("room", "chat", { firstGroup: 11 })).write(Uint8Array.of(2));
  assert.equal((await reader.next()).value.group, 11);
  assert.deepEqual([(await events.take()).type, events.size], ["track.start", 0]);

  await second.close();
  (await (await relay.connect()).publish("room", "chat", { firstGroup: 0 })).write(Uint8Array.of(3));
  const [ended, started] = [await events.take(), await events.take()];
  assert.deepEqual([ended.type, ended.largest, started.type], ["track.end", "11:0", "track.start"]);
});

Deno.test("A handle reshapes its session, sends it GOAWAY and closes it", async () => {
  await using relay = await localRelay();
  const events = eventsOf(relay, "session.open", "session.close");
  const client = await connect(`${relay.ws}?label=mine`);
  const { handle, id } = await events.take();
  assert.deepEqual([handle.id, relay.sessions()], [id, [handle]]);

  handle.reshape("3g");
  assert.throws(() => handle.reshape("4g"), /no profile is named "4g"/);
  assert.equal(handle.view().profile, "3g");
  assert.throws(() => handle.goAway({ url: "moqt://localhost:1" }), /did you mean uri/);
  handle.goAway({ uri: "moqt://localhost:1" });
  assert.equal(await client.goAway, "ws://localhost:1/live?label=mine");
  handle.close("banned");
  assert.deepEqual(await client.closed, { code: SessionCode.UNAUTHORIZED, reason: "banned", local: false });
  const { code, reason, local } = await events.take();
  assert.deepEqual({ code, reason, local }, await handle.closed);

  handle.reshape("dsl");
  handle.goAway();
  handle.close();
  assert.deepEqual([handle.view().profile, relay.sessions(), events.size], ["3g", [], 0]);
});
