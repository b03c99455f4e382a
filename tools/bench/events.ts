/** What posting events costs a relay that is busy with video. */

import { eventSink } from "../../tests/support/event_sink.ts";
import { atMost, type Benchmark } from "./benchmark.ts";
import { pinToLoadCore, sluice } from "./contenders.ts";
import { CPU, LATENCY, PEAK_RSS, ratio, ROUND_SETTINGS, runRounds, summarize } from "./rounds.ts";
import { VIDEO_FANOUT } from "./versus.ts";

/** Far shorter than the default, so that every session reports twice or more while a run is measured. */
const USAGE_INTERVAL = "5s";

export const events: Benchmark = {
  description: `the load of video, with events off and with signed events and usage every ${USAGE_INTERVAL}`,
  takes: ROUND_SETTINGS,
  async run(settings) {
    await using stack = new AsyncDisposableStack();
    await pinToLoadCore(stack);
    const sink = stack.use(eventSink());
    const secret = stack.adopt(await Deno.makeTempFile(), (file) => Deno.remove(file));
    await Deno.writeTextFile(secret, crypto.randomUUID());
    const flags = [
      "--events-url",
      sink.url,
      "--events-secret-file",
      secret,
      "--usage-interval",
      USAGE_INTERVAL,
    ];
    const pair = [{ ...sluice(...flags), name: "events on" }, { ...sluice(), name: "events off" }] as const;
    const runs = await runRounds(pair, VIDEO_FANOUT, settings);
    const { length } = sink.events;
    return [
      ...summarize(runs),
      { name: "Events posted", value: length, unit: "", target: { text: "some", met: length > 0 } },
      atMost(1.02, ratio(runs, pair, CPU)),
      ratio(runs, pair, LATENCY),
      ratio(runs, pair, PEAK_RSS),
    ];
  },
};
