import { systemClock } from "../../lib/clock.ts";
import { Cache } from "../../lib/hub/cache/cache.ts";
import { lookUp } from "../../lib/hub/fetch/look_up.ts";
import { FetchOrder } from "../../lib/hub/fetch/order.ts";
import { TrackLog } from "../../lib/hub/cache/track_log.ts";
import { type Client, connect } from "../../lib/mod.ts";
import { FetchWriter, Session } from "../../lib/session/mod.ts";
import { dial } from "../../lib/transport/mod.ts";
import { Body, FIRST, LAST, TrackProperties } from "../../lib/wire/mod.ts";
import { serve, type Served } from "../../tests/support/cli.ts";
import { type Benchmark, type Figure, quantile, under } from "./benchmark.ts";

const PER_GROUP = 100;

/** Fetches 100 MB of 8 kB Objects that the relay holds, five times. */
async function throughput(join: () => Promise<Client>): Promise<Figure> {
  const writer = await (await join()).publish("bench", "archive", { firstGroup: 0 });
  for (let index = 0; index < 12_500; index++) {
    if (index % PER_GROUP === 0) writer.nextGroup();
    writer.write(new Uint8Array(8000));
    await writer.ready();
  }
  await writer.end();
  const client = await join();
  const rates = [];
  while (rates.length < 5) {
    const began = performance.now();
    let bytes = 0;
    for await (const item of await client.fetch("bench", "archive")) {
      bytes += "payload" in item ? item.payload.length : 0;
    }
    if (bytes !== 100e6) throw new Error(`the FETCH brought ${bytes} bytes`);
    rates.push(bytes * 8 / 1000 / (performance.now() - began));
  }
  const value = quantile(rates, 0.5);
  return {
    name: "Cached FETCH, median",
    value,
    unit: "Mbit/s",
    target: { text: "500 or more", met: value >= 500 },
  };
}

/** Joins a Group of 30 Objects of 8 kB, on a session that is already open. */
async function firstOfFill(join: () => Promise<Client>): Promise<Figure> {
  const writer = await (await join()).publish("bench", "video");
  for (let index = 0; index < 30; index++) writer.write(new Uint8Array(8000));
  const client = await join();
  const waits = [];
  while (waits.length < 100) {
    const began = performance.now();
    let count = 0;
    for await (const _ of await client.subscribe("bench", "video", { start: "current-group" })) {
      if (count === 0) waits.push(performance.now() - began);
      if (++count === 30) break;
    }
  }
  return under(5, { name: "A fill's first Object", value: quantile(waits, 0.5), unit: "ms" });
}

/** Nanoseconds for one cache lookup, reading a Group at a time from random places as a FETCH does. */
function lookupTime(objects: number): number {
  const cache = new Cache(systemClock, { size: Infinity, age: Infinity });
  const log = new TrackLog({ clock: systemClock, cache });
  const body = new Body({ payload: new Uint8Array(1) });
  for (let index = 0; index < objects; index++) {
    log.add({ group: Math.floor(index / PER_GROUP), object: index % PER_GROUP, priority: 0, body, at: 0 });
  }
  cache.close();
  const walk = new FetchOrder({ start: FIRST, end: LAST }, false);
  const times = Array.from({ length: 15 }, () => {
    const began = performance.now();
    for (let run = 0; run < 1000; run++) {
      const group = Math.floor(Math.random() * objects / PER_GROUP);
      for (let object = 0; object < PER_GROUP; object++) {
        if (lookUp(log, walk, { group, object }).state !== "held") {
          throw new Error("a cached Object was not found");
        }
      }
    }
    return (performance.now() - began) * 1e6 / (1000 * PER_GROUP);
  });
  return quantile(times, 0.5);
}

/** A hundred sessions ask at once for a Group that only the publisher has, which counts the FETCHes. */
async function coldRequests(relay: Served, join: () => Promise<Client>): Promise<Figure> {
  const connection = await dial(new URL(relay.moqt), {
    protocols: ["moqt-22"],
    fingerprint: relay.fingerprint,
  });
  const session = await Session.open(connection, { role: "client", clock: systemClock });
  const range = { start: FIRST, end: { group: 0, object: PER_GROUP - 1 } };
  let value = 0;
  session.serve((request) => {
    value++;
    request.accept({
      kind: "FETCH_OK",
      end: range.end,
      endOfTrack: false,
      params: {},
      properties: TrackProperties.NONE,
    });
    const writer = FetchWriter.open(session, { id: request.message.id, range, descending: false }, {
      order: () => 0,
    });
    const body = new Body({ payload: new Uint8Array(1000) });
    for (let object = 0; object < PER_GROUP; object++) {
      writer.write({ group: 0, object, subgroup: 0, priority: 0, body });
    }
    writer.finish();
  });
  session.request({ kind: "PUBLISH_NAMESPACE", prefix: ["cold"], params: {} });
  const clients = [];
  while (clients.length < 100) clients.push(await join());
  const fetchAll = async (client: Client) =>
    await Array.fromAsync(await client.fetch("cold", "t", { to: range.end }));
  const whole = (await Promise.all(clients.map(fetchAll))).every((items) => items.length === PER_GROUP);
  session.close();
  return {
    name: "FETCHes for 100 requests",
    value,
    unit: "",
    target: { text: "1, and all whole", met: whole && value === 1 },
  };
}

/** How fast the past is served. */
export const history: Benchmark = {
  description: "FETCH and fills over raw QUIC on loopback, and the cache's index",
  async run() {
    await using stack = new AsyncDisposableStack();
    const relay = stack.use(
      await serve(["--log-level", "warning", "--cache-age", "2min"], { lifetime: 120_000 }),
    );
    const join = async () =>
      stack.adopt(await connect(relay.moqt, { fingerprint: relay.fingerprint }), (client) => client.close());
    const served = [await throughput(join), await firstOfFill(join), await coldRequests(relay, join)];
    const [few, many] = [lookupTime(30_000), lookupTime(300_000)];
    return [
      ...served,
      { name: "Lookup among 30,000", value: few, unit: "ns" },
      under(1.5, { name: "Lookup among 300,000", value: many / few, unit: "x" }),
    ];
  },
};
