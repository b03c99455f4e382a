import assert from "node:assert/strict";
import { Webhook } from "standardwebhooks";
import { connect, startRelay } from "../../lib/mod.ts";
import { eventsIn, eventSink } from "../support/event_sink.ts";
import { scrape } from "../support/metrics.ts";
import { localRelay } from "../support/relay.ts";

const SECRET = `whsec_${btoa("twenty-four bytes of key")}`;

Deno.test("posts pass a stock Standard Webhooks library, also with a plain secret that replaces the first", async () => {
  await using sink = eventSink();
  await using relay = await startRelay({ listen: false, eventsUrl: sink.url, eventsSecret: SECRET });
  const client = await relay.connect({ subject: "zoë" });
  const opened = await sink.next("session.open");
  await relay.update({ eventsSecret: "0123abcd" });
  await client.close();
  const closed = await sink.next("session.close");
  const [first, second] = sink.posts;
  assert.deepEqual(new Webhook(SECRET).verify(first.body, first.headers), [opened]);
  assert.deepEqual(new Webhook("0123abcd", { format: "raw" }).verify(second.body, second.headers), [closed]);
  assert.throws(() => new Webhook(SECRET).verify(second.body, second.headers), /signature/);
  assert.equal(first.headers["content-type"], "application/json");

  await using silent = await startRelay({ listen: false });
  await assert.rejects(silent.update({ eventsSecret: SECRET }), /needs `eventsUrl`/);
});

Deno.test("an event has one ID in a post and in the stream, and no relay repeats another's", async () => {
  await using sink = eventSink();
  for (let run = 0; run < 2; run++) {
    await using relay = await localRelay({ eventsUrl: sink.url });
    const streamed = Array.fromAsync(eventsIn(await fetch(`${relay.http}/api/events`)));
    await relay.connect();
    await relay.drain();
    assert.deepEqual(await streamed, sink.events.slice(2 * run));
  }
  const distinct = (key) => new Set(sink.events.map((event) => event[key])).size;
  assert.deepEqual([distinct("eventId"), distinct("instance")], [4, 2]);
});

const endless = () => new ReadableStream({ pull: (body) => body.enqueue(new Uint8Array(1 << 16)) });

for (
  const [what, answer, attempts] of [
    ["answers 500", () => new Response("no", { status: 500 }), 2],
    ["redirects", () => new Response(null, { status: 302, headers: { location: "/login" } }), 2],
    ["refuses with an endless body", () => new Response(endless(), { status: 400 }), 2],
    ["accepts with an endless body", () => new Response(endless()), 1],
    ["is slow", () => new Promise((resolve) => setTimeout(resolve, 600)), 1],
  ]
) {
  Deno.test(`a service that ${what} at first gets each event once, in order`, async () => {
    await using sink = eventSink((_, count) => count === 1 ? answer() : undefined);
    await using relay = await startRelay({ listen: false, eventsUrl: sink.url });
    await relay.connect({ subject: "ann" });
    while (sink.posts.length === 0) await new Promise((resolve) => setTimeout(resolve, 10));
    await relay.connect({ subject: "bob" });
    await relay.close();
    assert.deepEqual(sink.events.map(({ type, subject }) => `${type} ${subject}`), [
      "session.open ann",
      "session.open bob",
      "session.close ann",
      "session.close bob",
    ]);
    const [{ body, headers }] = sink.posts;
    const same = sink.posts.filter((post) =>
      post.body === body && post.headers["webhook-id"] === headers["webhook-id"]
    );
    assert.deepEqual([same.length, sink.posts.filter(({ url }) => url !== sink.url)], [attempts, []]);
  });
}

Deno.test("a service that is down gets the events when it is back, and the metrics show the wait", async () => {
  const gone = eventSink();
  await gone[Symbol.asyncDispose]();
  await using relay = await localRelay({ eventsUrl: gone.url });
  const client = await connect(relay.ws);
  let samples;
  do samples = await scrape(relay.http); while (samples.sluice_events_failed_posts_total === 0);
  assert.deepEqual([samples.sluice_events_queued, samples.sluice_events_posted_total], [1, 0]);
  await using sink = eventSink(undefined, gone.port);
  await sink.next("session.open");
  do samples = await scrape(relay.http); while (samples.sluice_events_queued > 0);
  assert.deepEqual([samples.sluice_events_posted_total, samples.sluice_events_dropped_total], [1, 0]);
  await Promise.all([relay.close(), client.closed]);
});
