/** Live media over a path that is too narrow for it, and over one that is wide but long. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Engine } from "../../lib/transport/engine.ts";
import { aiomoqtProblem, aiomoqtViewer } from "./aiomoqt_viewer.ts";
import { type Benchmark, type Figure, labelled, median, over, quantile, under, whole } from "./benchmark.ts";
import type { PathConditions } from "./lane.ts";
import { alternate, lineUp, ON_DENO, ON_QUINN } from "./lineup.ts";
import { publishPaced } from "./load.ts";
import { pathTo } from "./path.ts";
import { SLOW_LINK } from "./quinn_targets.ts";
import { type Reception, receptionOf } from "./reception.ts";
import { type Stage, stage } from "./stage.ts";
import { type Arrivals, chromiumViewer, quicViewer, type Viewer } from "./viewers.ts";

const SECONDS = 60;
const FRAMES_A_SECOND = 30;
const NARROW: PathConditions = { bitsASecond: 2e6, roundTrip: 40 };
const WIDE: PathConditions = { bitsASecond: 50e6, roundTrip: 100 };

/** The targets on the narrow link: median latencies in milliseconds, and goodput in percent. */
interface Bounds {
  readonly video: number;
  readonly audio?: number;
  readonly goodput: number;
}

/** The targets of a session whose window is opened by receipts. */
export const USUAL_BOUNDS: Bounds = { video: 500, goodput: 80 };

/** Sets up a link with these conditions, and subscribes to the tracks across it. */
type DistantViewer = (
  stack: AsyncDisposableStack,
  plan: { stage: Stage; conditions: PathConditions; tracks: readonly string[] },
) => Promise<Arrivals>;

const overUdp = (viewer: Viewer): DistantViewer => async (stack, { stage, conditions, tracks }) =>
  viewer(stack, { stage, tracks, path: stack.use(await pathTo(stage.relay, conditions)) });

const CHROMIUM = overUdp(chromiumViewer);
const RAW_QUIC = overUdp(quicViewer);

interface Plan {
  readonly viewer: DistantViewer;
  readonly conditions: PathConditions;
  readonly videoRate: number;
  readonly seconds: number;
  /** The relay's flags. */
  readonly flags?: readonly string[];
}

/** What one run gave. */
export interface Outcome {
  readonly video: Reception;
  readonly audio: Reception;
  /** Payload that arrived while the tracks were being published, as a share of the link. */
  readonly goodput: number;
}

async function broadcast({ viewer, conditions, videoRate, seconds, flags }: Plan): Promise<Outcome> {
  await using stack = new AsyncDisposableStack();
  const venue = await stage(stack, flags);
  const publisher = await venue.join();
  const tracks = [
    { name: "video", priority: 128, bitsASecond: videoRate, objectsASecond: FRAMES_A_SECOND, seconds },
    { name: "audio", priority: 1, bitsASecond: 64e3, objectsASecond: 50, seconds },
  ];
  const writers = await Promise.all(
    tracks.map(({ name, priority }) => publisher.publish("bench", name, { priority, firstGroup: 0 })),
  );
  const arrivalsOf = await viewer(stack, { stage: venue, conditions, tracks: ["video", "audio"] });
  // @moq/net does not tell when a subscription is accepted.
  await sleep(2000);

  const began = performance.now();
  await Promise.all(tracks.map((pace, index) => publishPaced(writers[index]!, pace)));
  const ended = performance.now();
  await sleep(2000);
  const [video, audio] = await Promise.all(
    tracks.map(async (track) => receptionOf(await arrivalsOf(track.name), track, { began, ended })),
  );
  const capacity = conditions.bitsASecond * (ended - began) / 1000;
  return { video: video!, audio: audio!, goodput: (video!.bits + audio!.bits) / capacity };
}

/** Sends video at twice the rate of the link, beside audio. */
export function narrow(
  { loss = 0, seconds = SECONDS, ...plan }: Pick<Plan, "viewer" | "flags"> & {
    loss?: number;
    seconds?: number;
  },
): Promise<Outcome> {
  return broadcast({ ...plan, conditions: { ...NARROW, loss }, videoRate: 4e6, seconds });
}

/** The medians of some runs on the narrow link. With `bounds` they are judged, and every run must bring all audio. */
export function judge(runs: readonly Outcome[], bounds?: Bounds): Figure[] {
  // A run in which nothing arrived must not drop out of the median.
  const latency = (name: string, track: "video" | "audio", share: number) =>
    median(
      name,
      runs.map((run) => run[track].latencies).map((all) => all.length > 0 ? quantile(all, share) : Infinity),
      "ms",
    );
  const delivered = whole("audio delivered", Math.min(...runs.map(({ audio }) => audio.share)));
  return [
    under(bounds?.video, latency("median video latency", "video", 0.5)),
    latency("99th percentile, video", "video", 0.99),
    under(bounds?.audio, latency("median audio latency", "audio", 0.5)),
    latency("99th percentile, audio", "audio", 0.99),
    over(bounds?.goodput, median("goodput", runs.map(({ goodput }) => 100 * goodput), "%")),
    bounds ? delivered : { ...delivered, target: undefined },
  ];
}

/** The narrow link to one kind of viewer, on each engine in turn. An engine without bounds is only reported. */
function onEachEngine(
  description: string,
  viewer: DistantViewer,
  bounds: Partial<Record<Engine, Bounds>>,
): Benchmark {
  return {
    description,
    takes: ["contenders", "rounds", "time"],
    async run(settings) {
      const { present, absent } = lineUp([ON_DENO, ON_QUINN], settings);
      const runs = await alternate(present, {
        rounds: settings.rounds ?? 1,
        run: ({ flags }) => narrow({ viewer, flags, seconds: settings.time }),
      });
      return [
        ...[...runs].flatMap(([{ id, name }, own]) => labelled(name, judge(own, bounds[id]))),
        ...absent,
      ];
    },
  };
}

/** A browser on a link of half the video's rate. */
export const slowLink = onEachEngine(
  "4 Mbit/s of video and an audio track into 2 Mbit/s at 40 ms, to Chromium",
  CHROMIUM,
  { deno: USUAL_BOUNDS, quinn: SLOW_LINK },
);

/** A raw-QUIC subscriber on the same link, whose receipts are MoQT requests. */
export const slowLinkQuic = onEachEngine(
  "the load and link of slow-link, to a raw-QUIC subscriber",
  RAW_QUIC,
  { deno: USUAL_BOUNDS, quinn: USUAL_BOUNDS },
);

const toAiomoqt = onEachEngine(
  "the load and link of slow-link, to aiomoqt over WebTransport, which gives no receipts",
  overUdp(aiomoqtViewer),
  { quinn: SLOW_LINK },
);

/** The same to a peer that gives no receipts, for which the default engine has no window and so no target. */
export const slowLinkNoReceipts: Benchmark = {
  ...toAiomoqt,
  async run(settings) {
    const text = await aiomoqtProblem();
    return text
      ? [{ name: "aiomoqt", value: NaN, unit: "", target: { text, met: false } }]
      : toAiomoqt.run(settings);
  },
};

/** Compares BBR with Cubic. There are no targets, since the figures only guide the choice of the default. */
export const controllers: Benchmark = {
  description: "the slow link to Chromium with each controller, at 0% and 1% loss, side by side",
  takes: ["time"],
  async run({ time }) {
    const runs = ["cubic", "bbr"].flatMap((congestion) =>
      [0, 1].map(async (percent) => {
        const flags = ["--congestion", congestion];
        const outcome = await narrow({ viewer: CHROMIUM, flags, loss: percent / 100, seconds: time });
        return labelled(`${congestion}, ${percent}%`, judge([outcome]));
      })
    );
    return (await Promise.all(runs)).flat();
  },
};

/** The window must not cap a path that has room. */
export const fastLink: Benchmark = {
  description: "25 Mbit/s of video on 50 Mbit/s at 100 ms, to a raw-QUIC subscriber for 20 s",
  async run() {
    const { video } = await broadcast({ viewer: RAW_QUIC, conditions: WIDE, videoRate: 25e6, seconds: 20 });
    return [
      whole("Video delivered", video.share),
      { name: "Median latency", value: quantile(video.latencies, 0.5), unit: "ms" },
      { name: "99th percentile latency", value: quantile(video.latencies, 0.99), unit: "ms" },
    ];
  },
};
