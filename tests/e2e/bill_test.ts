import assert from "node:assert/strict";
import { connect } from "../../lib/mod.ts";
import { Sluice } from "../support/cli.ts";
import { eventSink } from "../support/event_sink.ts";
import { scrape } from "../support/metrics.ts";
import { localRelay } from "../support/relay.ts";

const SESSIONS = 200;
const SUBJECTS = ["ann", "bob", "cy", "dee", "eve", "flo", "gus"];
const PAYLOAD = 1000;

/** The most that an Object's header adds to its payload here. */
const HEADER = 8;

Deno.test("a bill for 200 sessions, some killed, matches what they got and the metrics", async () => {
  await using sink = eventSink((_, count) =>
    count % 3 === 2 ? new Response(null, { status: 503 }) : undefined
  );
  await using relay = await localRelay({
    eventsUrl: sink.url,
    authorize: ({ query }) => ({ subject: query.name }),
  });
  const publisher = await connect(`${relay.ws}?name=studio`);
  const writer = await publisher.publish("shop", "prices", { firstGroup: 0 });
  const got = Object.fromEntries(SUBJECTS.map((name) => [name, 0]));
  let written = 0;
  async function round(viewers, subgroup) {
    writer.write(new Uint8Array(PAYLOAD), { subgroup });
    written++;
    await Promise.all(viewers.map(async ({ name, objects }) => {
      const { payload } = (await objects.next()).value;
      got[name] += payload.length / PAYLOAD;
    }));
  }

  const viewers = [];
  while (viewers.length < SESSIONS) {
    viewers.push(
      ...await Promise.all(Array.from({ length: 20 }, async (_, offset) => {
        const index = viewers.length + offset;
        const name = SUBJECTS[index % SUBJECTS.length];
        const url = [relay.quic, relay.https][index % 10] ?? relay.ws;
        const client = await connect(`${url}?name=${name}`, { fingerprint: relay.fingerprint });
        return { name, client, objects: (await client.subscribe("shop", "prices"))[Symbol.asyncIterator]() };
      })),
    );
  }
  await using doomed = new Sluice(["sub", `${relay.ws}?name=gus`, "shop", "--track", "prices"]);
  while (relay.tracks()[0].subscribers <= SESSIONS) await new Promise((resolve) => setTimeout(resolve, 20));
  await round(viewers);
  while (doomed.stdout.bytes.length < PAYLOAD) await new Promise((resolve) => setTimeout(resolve, 20));
  got.gus++;
  await doomed.kill("SIGKILL");
  assert.equal((await sink.next("session.close")).code, null);

  for (const { name, client } of viewers.slice(0, 30)) {
    const range = { from: { group: 0, object: 0 }, to: { group: 0, object: 0 } };
    got[name] += (await Array.fromAsync(await client.fetch("shop", "prices", range))).length;
  }
  await (await fetch(`${relay.http}/api/sessions?subject=ann`, { method: "DELETE" })).text();
  const rest = viewers.filter(({ name }) => name !== "ann");
  await round(rest);
  await Promise.all(rest.splice(0, 50).map(({ client }) => client.close()));
  while (relay.sessions().length > rest.length + 1) await new Promise((resolve) => setTimeout(resolve, 20));
  await round(rest, "datagram");
  await round(rest);

  const samples = await scrape(relay.http);
  await Promise.all([
    relay.drain({ timeout: 0 }),
    publisher.closed,
    ...viewers.map(({ client }) => client.closed),
  ]);
  const closes = sink.events.filter(({ type }) => type === "session.close");
  assert.equal(new Set(closes.map(({ id }) => id)).size, SESSIONS + 2);
  assert.equal(closes.length, SESSIONS + 2);
  const sum = (events, way, unit) => events.reduce((total, event) => total + event[way][unit], 0);
  for (const way of ["sent", "received"]) {
    for (const unit of ["objects", "bytes"]) {
      assert.equal(sum(closes, way, unit), samples[`sluice_${way}_${unit}_total`], `${way} ${unit}`);
    }
  }
  const bill = Object.groupBy(closes, ({ subject }) => subject);
  assert.equal(sum(bill.studio, "received", "objects"), written);
  for (const name of SUBJECTS) {
    assert.equal(sum(bill[name], "sent", "objects"), got[name], name);
    const overhead = sum(bill[name], "sent", "bytes") / got[name] - PAYLOAD;
    assert.ok(overhead >= 0 && overhead <= HEADER, `${name}: ${overhead}`);
  }
});
