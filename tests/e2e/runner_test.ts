/** The cases of the public MoQ interop runner, with the client library against a relay on loopback. */

import assert from "node:assert/strict";
import { TrackReader } from "../../lib/client/track_reader.ts";
import { systemClock } from "../../lib/clock.ts";
import { connect, parseName } from "../../lib/client/mod.ts";
import { Session } from "../../lib/session/mod.ts";
import { listen, selfSignedCertificate } from "../../lib/transport/mod.ts";
import { DoneCode, protocolsOf, RequestCode, RequestError } from "../../lib/wire/mod.ts";
import { localRelay } from "../support/relay.ts";
import { readAll, sampleObjects, writeAll } from "../interop/pages.ts";
import { Sluice, sluice } from "../support/cli.ts";

const NAMESPACE = "moq-test/interop";
const TRACK = "test-track";
const CAME = { namespace: NAMESPACE.split("/"), announced: true };
const WENT = { ...CAME, announced: false };
const DEADLINE_MS = 10_000;

/** Defines a test for each transport. Its body is given a function that opens a session. */
function onBothTransports(name, body) {
  for (const [key, transport] of [["quic", "raw QUIC"], ["https", "WebTransport"]]) {
    Deno.test(`${name}, over ${transport}`, async () => {
      await using relay = await localRelay();
      const clients = [];
      const late = Promise.withResolvers();
      const deadline = setTimeout(() => late.reject(new Error("the case did not finish")), DEADLINE_MS);
      const join = async () => {
        const client = await connect(relay[key], { fingerprint: relay.fingerprint });
        clients.push(client);
        return client;
      };
      try {
        await Promise.race([body(join), late.promise]);
      } finally {
        clearTimeout(deadline);
        await Promise.all(clients.map((client) => client.close()));
      }
    });
  }
}

/** Subscribes to the namespaces of these tests, and returns a function that awaits the next event. */
function watch(client) {
  const events = client.namespaces("moq-test")[Symbol.asyncIterator]();
  return async () => (await events.next()).value;
}

async function announceTrack(client) {
  const writer = await client.publish(NAMESPACE, TRACK, { firstGroup: 0, onDemand: true });
  await client.announce(NAMESPACE);
  return writer;
}

async function assertDelivers(writer, reader, objects = sampleObjects(1, 2)) {
  const received = readAll(reader);
  writeAll(writer, objects);
  await writer.end();
  assert.deepEqual(await received, objects);
  const { code, lost } = await reader.ended;
  assert.deepEqual([code, !!lost], [DoneCode.TRACK_ENDED, false]);
}

onBothTransports("a session is set up and closed without an error", async (join) => {
  const client = await join();
  await client.close();
  const { code, local } = await client.closed;
  assert.deepEqual([code, local], [0, true]);
});

onBothTransports("an announced namespace is accepted, and a later session finds it", async (join) => {
  await (await join()).announce(NAMESPACE);
  assert.deepEqual(await watch(await join())(), CAME);
});

onBothTransports("a withdrawn namespace leads to its publisher no more", async (join) => {
  const [publisher, subscriber] = [await join(), await join()];
  const next = watch(subscriber);
  await publisher.publish(NAMESPACE, TRACK, { onDemand: true });
  const withdraw = await publisher.announce(NAMESPACE);
  assert.deepEqual(await next(), CAME);
  withdraw();
  assert.deepEqual(await next(), WENT);
  await assert.rejects(subscriber.subscribe(NAMESPACE, TRACK), { code: RequestCode.DOES_NOT_EXIST });
});

onBothTransports("a subscription to an unknown track is refused, and the session goes on", async (join) => {
  const client = await join();
  await assert.rejects(client.subscribe("nonexistent/namespace", TRACK), {
    code: RequestCode.DOES_NOT_EXIST,
  });
  await client.announce(NAMESPACE);
});

onBothTransports("a subscription after an announcement reaches the publisher", async (join) => {
  const writer = await announceTrack(await join());
  await assertDelivers(writer, await (await join()).subscribe(NAMESPACE, TRACK));
});

onBothTransports("a subscription before an announcement is held until it comes", async (join) => {
  const subscriber = await join();
  const held = subscriber.subscribe(NAMESPACE, TRACK, { wait: DEADLINE_MS });
  // A round trip behind the held request, which also shows that nobody publishes the track yet.
  await assert.rejects(subscriber.status(NAMESPACE, TRACK), { code: RequestCode.DOES_NOT_EXIST });
  await assertDelivers(await announceTrack(await join()), await held);
});

onBothTransports("a subscription that no publisher meets in time is refused with TIMEOUT", async (join) => {
  const client = await join();
  const askedAt = performance.now();
  await assert.rejects(client.subscribe(NAMESPACE, TRACK, { wait: 200 }), { code: RequestCode.TIMEOUT });
  assert.ok(performance.now() - askedAt >= 190, "the relay held the request");
});

onBothTransports("a namespace subscription sees a publisher come and go", async (join) => {
  const next = watch(await join());
  const publisher = await join();
  await publisher.announce("elsewhere");
  await publisher.announce(NAMESPACE);
  assert.deepEqual(await next(), CAME);
  await publisher.close();
  assert.deepEqual(await next(), WENT);
});

onBothTransports("a namespace outlives one of its two publishers", async (join) => {
  const [first, second, subscriber] = [await join(), await join(), await join()];
  const next = watch(subscriber);
  await first.announce(NAMESPACE);
  assert.deepEqual(await next(), CAME);
  await first.announce("moq-test/first-only");
  const writer = await announceTrack(second);
  assert.deepEqual(await next(), { namespace: ["moq-test", "first-only"], announced: true });

  await first.close();
  assert.deepEqual(await next(), { namespace: ["moq-test", "first-only"], announced: false });
  await assertDelivers(writer, await subscriber.subscribe(NAMESPACE, TRACK));
  await second.announce("moq-test/marker");
  assert.deepEqual(await next(), { namespace: ["moq-test", "marker"], announced: true });
  await second.close();
  assert.deepEqual([await next(), await next()].find(({ namespace }) => namespace[1] === "interop"), WENT);
});

onBothTransports("a PUBLISH without a subscriber is accepted and ends cleanly", async (join) => {
  const publisher = await join();
  const writer = await publisher.publish(NAMESPACE, TRACK, { firstGroup: 0 });
  // Nothing is announced, so the relay can know of the track only from the PUBLISH.
  await (await join()).status(NAMESPACE, TRACK);
  writeAll(writer, sampleObjects(1, 2));
  await writer.end();
  await publisher.announce(NAMESPACE);
});

onBothTransports("a PUBLISH reaches a subscriber that was waiting for it", async (join) => {
  const held = (await join()).subscribe(NAMESPACE, TRACK, { wait: DEADLINE_MS });
  await assertDelivers(await (await join()).publish(NAMESPACE, TRACK, { firstGroup: 0 }), await held);
});

onBothTransports("three Groups of five Objects arrive whole, and then PUBLISH_DONE", async (join) => {
  const writer = await (await join()).publish(NAMESPACE, TRACK, { firstGroup: 0 });
  await assertDelivers(writer, await (await join()).subscribe(NAMESPACE, TRACK), sampleObjects(3, 5));
});

/** A relay that takes announcements and refuses the rest at once, and the arguments of a command for it. */
async function plainRelay(onRequest) {
  const certificate = await selfSignedCertificate();
  const listener = listen({
    hostname: "127.0.0.1",
    port: 0,
    certificate,
    protocols: protocolsOf([22]),
    async onConnection(connection) {
      const session = await Session.open(connection, { role: "server", clock: systemClock, setup: {} });
      session.serve((request) => {
        const code = request.is("PUBLISH") ? RequestCode.NOT_SUPPORTED : RequestCode.DOES_NOT_EXIST;
        if (request.is("PUBLISH_NAMESPACE")) request.accept();
        else request.reject(new RequestError(code, "no"));
        onRequest(session);
      });
    },
  });
  const url = `moqt://127.0.0.1:${listener.port}`;
  return {
    args: (namespace) => [url, namespace, "--track", TRACK, "--fingerprint", certificate.sha256],
    [Symbol.dispose]: () => listener.close(),
  };
}

Deno.test("sub asks again of a relay that holds no requests, unless the namespace is reserved", async () => {
  const again = Promise.withResolvers();
  let requests = 0;
  using relay = await plainRelay(() => ++requests === 2 && again.resolve("asked again"));
  await using sub = new Sluice(["sub", ...relay.args(NAMESPACE)]);
  assert.equal(await Promise.race([again.promise, sub.exited]), "asked again");
  assert.equal((await sluice(["sub", ...relay.args(".")])).code, 1);
});

Deno.test("pub holds its input until a relay that refuses PUBLISH subscribes", async () => {
  const opened = Promise.withResolvers();
  using relay = await plainRelay(opened.resolve);
  await using pub = new Sluice(["pub", ...relay.args(NAMESPACE)]);
  await pub.write("one\ntwo\n");
  const finished = pub.finish();
  await pub.stderr.until(/waiting for a subscriber/);
  const reader = await TrackReader.open(await opened.promise, parseName(NAMESPACE, TRACK), {});
  assert.deepEqual(await Array.fromAsync(reader, ({ payload }) => new TextDecoder().decode(payload)), [
    "one",
    "two",
  ]);
  assert.equal((await finished).code, 0);
});
