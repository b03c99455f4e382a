/** WebSocket beside raw QUIC: the cost of fan-out, and live media on a narrow TCP link. */

import { atMost, type Benchmark, type Figure } from "./benchmark.ts";
import { overWebSocket, sluice } from "./contenders.ts";
import { CPU, ratio, ROUND_SETTINGS, runRounds, summarize } from "./rounds.ts";
import { inNamespace } from "./tunnel.ts";
import { VIDEO_FANOUT } from "./versus.ts";

/** The kernel's congestion controllers that are tried. */
const CONTROLLERS = ["cubic", "bbr"];

/** The load of `video` on the same relay, with every client on one transport at a time. */
export const websocket: Benchmark = {
  description: "the load of video over ws://, raw QUIC and wss://",
  takes: ROUND_SETTINGS,
  async run(settings) {
    const [ws, quic, wss] = [overWebSocket("ws"), { ...sluice(), name: "QUIC" }, overWebSocket("wss")];
    const runs = await runRounds([ws, quic, wss], VIDEO_FANOUT, settings);
    return [...summarize(runs), ...[ws, wss].map((each) => atMost(1.1, ratio(runs, [each, quic], CPU)))];
  },
};

/** The load and the link of `slow-link`, carrying TCP. */
export const slowLinkWebSocket: Benchmark = {
  description: "the load and link of slow-link, to a ws:// subscriber, with each TCP controller side by side",
  async run() {
    const script = new URL("./tcp_link_process.ts", import.meta.url);
    const runs = CONTROLLERS.map(async (controller) =>
      (await inNamespace<Figure[]>(script, [controller])).map((figure) => (
        { ...figure, name: `${controller}: ${figure.name}`, value: figure.value ?? NaN }
      ))
    );
    return (await Promise.all(runs)).flat();
  },
};
