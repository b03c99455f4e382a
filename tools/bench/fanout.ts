import { connect } from "../../lib/mod.ts";
import { serve } from "../../tests/support/cli.ts";
import { type Benchmark, quantile, under } from "./benchmark.ts";
import { latenciesOf, type Pace, publishPaced } from "./load.ts";
import { peakMemory, watchCpu } from "./usage.ts";

const SUBSCRIBERS = 100;
const PACE: Pace = { bitsASecond: 2e6, objectsASecond: 30, seconds: 20 };

/** The cost of copying one live track to many subscribers. */
export const fanout: Benchmark = {
  description: "one publisher at 2 Mbit/s to 100 raw-QUIC subscribers for 20 s",
  async run() {
    await using stack = new AsyncDisposableStack();
    const relay = stack.use(await serve(["--log-level", "warning"], { lifetime: 120_000 }));
    const join = async () =>
      stack.adopt(await connect(relay.moqt, { fingerprint: relay.fingerprint }), (client) => client.close());

    const writer = await (await join()).publish("bench", "video");
    const readings: Promise<number[]>[] = [];
    while (readings.length < SUBSCRIBERS) {
      readings.push(latenciesOf(await (await join()).subscribe("bench", "video")));
    }

    const cpu = await watchCpu(relay.pid);
    const due = await publishPaced(writer, PACE) * SUBSCRIBERS;
    const share = await cpu();
    await writer.end();
    const latencies = (await Promise.all(readings)).flat();
    const target = { text: `all ${due}`, met: latencies.length === due };
    return [
      { name: "Objects delivered", value: 100 * latencies.length / due, unit: "%", target },
      under(30, { name: "Relay's share of a core", value: 100 * share, unit: "%" }),
      under(200, { name: "Relay's peak RSS", value: await peakMemory(relay.pid) / 1e6, unit: "MB" }),
      { name: "Median latency", value: quantile(latencies, 0.5), unit: "ms" },
      { name: "99th percentile latency", value: quantile(latencies, 0.99), unit: "ms" },
    ];
  },
};
