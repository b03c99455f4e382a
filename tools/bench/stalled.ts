/** What subscribers that take next to nothing cost the others. */

import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { QuicConnection } from "../../lib/transport/quic/connection.ts";
import type { Trust } from "../../lib/transport/trust.ts";
import type { Served } from "../../tests/support/cli.ts";
import { Scripted } from "../../tests/support/scripted.ts";
import { type Benchmark, quantile, under, whole } from "./benchmark.ts";
import { publishPaced } from "./load.ts";
import { pathTo } from "./path.ts";
import { latencies } from "./reception.ts";
import { stage } from "./stage.ts";
import { memory } from "./usage.ts";
import { quicViewer } from "./viewers.ts";

const HEALTHY = 10;
const STALLED_OF_EACH_KIND = 10;

/** Subscribes and stops reading. It allows few streams, or its transport would go on taking Groups for minutes. */
async function stopReading(stack: AsyncDisposableStack, relay: Served): Promise<void> {
  const value = Uint8Array.from(Buffer.from(relay.fingerprint, "hex"));
  const trust: Trust = { serverCertificateHashes: [{ algorithm: "sha-256", value }] };
  const conn = await Deno.connectQuic({
    hostname: "127.0.0.1",
    port: Number(new URL(relay.moqt).port),
    alpnProtocols: ["moqt-22"],
    maxConcurrentUnidirectionalStreams: 4,
    ...trust,
  });
  const peer = stack.adopt(new Scripted(new QuicConnection(conn)), (peer) => peer.close());
  peer.stopReading();
  peer.subscribe("bench/video");
}

/** Half of the stalled subscribers stop reading, and half sit behind a link of a twentieth of the rate. */
export const stalled: Benchmark = {
  description: "2 Mbit/s to 10 subscribers, for 20 s alone and then for 60 s beside 20 stalled ones",
  async run() {
    await using stack = new AsyncDisposableStack();
    // The cache is short, so that it has filled before memory is compared.
    const venue = await stage(stack, ["--cache-age", "10s"]);
    const path = stack.use(await pathTo(venue.relay, { bitsASecond: 100e3, roundTrip: 40 }));
    const writer = await (await venue.join()).publish("bench", "video");
    const watch = (how = {}) => quicViewer(stack, { stage: venue, tracks: ["video"], ...how });
    const healthy = await Promise.all(Array.from({ length: HEALTHY }, () => watch()));
    const play = (seconds: number) => publishPaced(writer, { bitsASecond: 2e6, objectsASecond: 30, seconds });

    let due = await play(20);
    const stalledAt = performance.now();
    for (let count = 0; count < STALLED_OF_EACH_KIND; count++) {
      await Promise.all([stopReading(stack, venue.relay), watch({ path })]);
    }
    due += await play(30);
    const midway = await memory(venue.relay.pid);
    due += await play(30);
    const growth = await memory(venue.relay.pid) - midway;
    // The last Object is still on its way.
    await sleep(500);

    const arrivals = (await Promise.all(healthy.map((arrivalsOf) => arrivalsOf("video")))).flat();
    const alone = quantile(latencies(arrivals.filter(([written]) => written < stalledAt)), 0.5);
    const beside = quantile(latencies(arrivals.filter(([written]) => written >= stalledAt)), 0.5);
    return [
      whole("Delivered to the others", arrivals.length / due / HEALTHY),
      { name: "Median latency, alone", value: alone, unit: "ms" },
      under(2, { name: "Added by the stalled", value: beside - alone, unit: "ms" }),
      { name: "Relay's RSS after 30 s", value: midway / 1e6, unit: "MB" },
      under(5, { name: "Growth in the next 30 s", value: growth / 1e6, unit: "MB" }),
    ];
  },
};
