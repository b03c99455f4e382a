import assert from "node:assert/strict";
import { connect, generateAuthKey, issueToken, publicAuthKey, SessionCode } from "../../../lib/mod.ts";
import { shippedProfile } from "../../../lib/shape/mod.ts";
import { assertFlows, eventsOf } from "../../support/embedding.ts";
import { eventsIn } from "../../support/event_sink.ts";
import { scrape, total } from "../../support/metrics.ts";
import { clientOn, threadTest, twoThreads, until } from "./support.ts";

/** Each request has a connection of its own, so that some reach each thread. */
const ask = (url, init = {}) => fetch(url, { ...init, headers: { connection: "close", ...init.headers } });

threadTest("the API and the metrics show one relay, whichever thread is asked", async () => {
  await using relay = await twoThreads();
  const [publisher, near, far] = [
    await clientOn(relay, 1),
    await clientOn(relay, 1),
    await clientOn(relay, 0),
  ];
  const { writer, objects } = await assertFlows(publisher, near);
  const more = (await far.subscribe("room", "chat"))[Symbol.asyncIterator]();
  writer.write(new Uint8Array(100));
  await Promise.all([objects.next(), more.next()]);
  for (let round = 0; round < 8; round++) {
    const sessions = await (await ask(`${relay.http}/api/sessions`)).json();
    assert.deepEqual(sessions.map(({ thread, sent }) => [thread, sent.objects]), [[1, 0], [1, 2], [0, 1]]);
    const tracks = await (await ask(`${relay.http}/api/tracks`)).json();
    assert.deepEqual(tracks.map((each) => [each.publishers, each.subscribers, each.received.objects]), [[
      1,
      2,
      2,
    ]]);
    assert.deepEqual(tracks, relay.tracks());
  }
  const samples = await scrape(relay.http);
  const expected = {
    ...{ threads: 2, sessions: 3, subscriptions: 2, tracks: 1, links: 0, cluster_nodes: 1 },
    ...{ received_objects_total: 2, sent_objects_total: 3 },
  };
  assert.deepEqual(
    Object.fromEntries(Object.keys(expected).map((name) => [name, total(samples, `sluice_${name}`)])),
    expected,
  );
});

threadTest("a request's body, its refusals and HEAD pass through any thread", async () => {
  await using relay = await twoThreads({ adminToken: "secret" });
  const { session } = await clientOn(relay, 1);
  const headers = { authorization: "Bearer secret" };
  const put = async (body, sent = headers) => {
    const response = await ask(`${relay.http}/api/sessions/${session.id}/profile`, {
      method: "PUT",
      body,
      headers: sent,
    });
    return `${response.status} ${(await response.text()).slice(0, 9)}`;
  };
  for (let round = 0; round < 8; round++) {
    assert.equal(await put("3g"), `200 ${JSON.stringify(session.view()).slice(0, 9)}`);
    assert.equal(await put("nothing"), "400 no profil");
    assert.equal(await put("#".repeat(70_000)), "413 a body ma");
    assert.equal(await put("dsl", {}), "401 the admin");
    assert.equal((await ask(`${relay.http}/api/events`, { method: "HEAD", headers })).status, 200);
  }
  assert.equal(session.view().profile, "3g");
});

threadTest(
  "events come once, in order, with handles that work, and reach a reader on any thread",
  async () => {
    await using relay = await twoThreads();
    const [publisher, viewer] = [await clientOn(relay, 1), await clientOn(relay, 0)];
    const streams = await Promise.all(Array.from({ length: 8 }, () => ask(`${relay.http}/api/events`)));
    const read = streams.map((response) => Array.fromAsync(eventsIn(response)));
    const events = eventsOf(relay, "session.close", "track.start", "track.end");
    await assertFlows(publisher, viewer);
    assert.equal((await events.take()).type, "track.start");
    publisher.session.close("banned");
    assert.deepEqual(await publisher.session.closed, {
      code: SessionCode.UNAUTHORIZED,
      reason: "banned",
      local: true,
    });
    assert.equal((await publisher.closed).code, SessionCode.UNAUTHORIZED);
    const closing = await events.take();
    assert.equal(closing.handle, publisher.session);
    assert.deepEqual([closing.received.objects, closing.handle.view().received.objects], [1, 1]);
    assert.equal((await events.take()).type, "track.end");
    await relay.close();
    for (const heard of await Promise.all(read)) {
      assert.deepEqual(heard.map(({ type }) => type), [
        "track.start",
        "session.close",
        "track.end",
        "session.close",
      ]);
    }
  },
);

threadTest(
  "usage is reported for another thread's session that was open before anybody listened",
  async () => {
    await using relay = await twoThreads({ usageInterval: 20 });
    const { session } = await clientOn(relay, 1);
    for (let round = 0; round < 3; round++) {
      const heard = [];
      const stop = relay.on("session.usage", ({ id }) => heard.push(id));
      await until(() => heard.length > 1);
      stop();
      assert.deepEqual(new Set(heard), new Set([session.id]));
    }
  },
);

threadTest("a profile that cannot be sent to a thread is refused, and changes no thread", async () => {
  const profile = { ...shippedProfile("3g"), describe() {} };
  const refusal = { name: "OptionError", message: /plain data/ };
  await assert.rejects(twoThreads({ profile }), refusal);
  await using relay = await twoThreads();
  await assert.rejects(relay.update({ profile }), refusal);
  const { session } = await clientOn(relay, 0);
  assert.throws(() => session.reshape(profile), refusal);
  assert.equal(session.view().profile, "default");
});

threadTest("a handle reshapes and sends away a session of another thread", async () => {
  await using relay = await twoThreads();
  const { session, closed } = await clientOn(relay, 1);
  assert.throws(() => session.reshape("nothing"), { name: "RangeError", message: /no profile is named/ });
  assert.throws(() => session.goAway({ uri: "relay2" }), { name: "OptionError" });
  await relay.update({ profile: "dsl" });
  assert.equal(session.view().profile, "dsl");
  assert.deepEqual([session.goAway({ timeout: 50 }), session.goAway()], [true, false]);
  assert.equal((await closed).code, SessionCode.GOAWAY_TIMEOUT);
});

threadTest("the hook decides for every thread, and is asked again", async () => {
  const banned = new Set();
  const authorize = ({ token }) => !banned.has(token) && { subject: token, subscribe: ["room"], ttl: 0.05 };
  await using relay = await twoThreads({ authorize });
  const ann = await clientOn(relay, 1, { token: "ann" });
  assert.equal(ann.session.subject, "ann");
  await assert.rejects(ann.announce("room"), /UNAUTHORIZED|not allow/i);
  banned.add("ann");
  assert.equal((await ann.closed).code, SessionCode.UNAUTHORIZED);
});

threadTest("tokens hold on every thread, until their key is removed", async () => {
  const [old, next] = [await generateAuthKey(), await generateAuthKey()];
  const tokenOf = (key) => issueToken({ publish: ["room"], subscribe: ["room"], ttl: 600 }, key);
  await using relay = await twoThreads({ authKey: await publicAuthKey(old) });
  const token = await tokenOf(old);
  const clients = [await clientOn(relay, 0, { token }), await clientOn(relay, 1, { token })];
  await assertFlows(...clients);
  await relay.update({ authKey: await publicAuthKey(next) });
  for (const { closed } of clients) assert.equal((await closed).code, SessionCode.UNAUTHORIZED);
  await clientOn(relay, 1, { token: await tokenOf(next) });
  const refusals = Array.from(
    { length: 8 },
    () => connect(relay.ws, { token }).then(({ closed }) => closed, ({ cause }) => cause),
  );
  for (const { code } of await Promise.all(refusals)) assert.equal(code, SessionCode.UNAUTHORIZED);
});

threadTest("a drain sends away the clients of every thread, and each has a trace", async () => {
  const traceDir = await Deno.makeTempDir();
  await using _ = { [Symbol.asyncDispose]: () => Deno.remove(traceDir, { recursive: true }) };
  await using relay = await twoThreads({ traceDir });
  const clients = [await clientOn(relay, 0), await clientOn(relay, 1)];
  await until(() => relay.sessions().length === 2);
  await relay.drain({ timeout: 200 });
  await relay.closed;
  const files = [...Deno.readDirSync(traceDir)].map(({ name }) => name);
  for (const { session, closed } of clients) {
    assert.equal((await closed).code, SessionCode.GOAWAY_TIMEOUT);
    const file = files.find((name) => name.endsWith(`-${session.id}.sqlog`));
    assert.match(await Deno.readTextFile(`${traceDir}/${file}`), /goaway/i);
  }
});
