/** Live media over a path that is too narrow for it, and over one that is wide but long. */

import { setTimeout as sleep } from "node:timers/promises";
import { type Benchmark, type Figure, over, quantile, under, whole } from "./benchmark.ts";
import type { PathConditions } from "./lane.ts";
import { publishPaced } from "./load.ts";
import { pathTo } from "./path.ts";
import { type Stage, stage } from "./stage.ts";
import { type Arrivals, chromiumViewer, latencies, quicViewer, type Viewer } from "./viewers.ts";

const SECONDS = 60;
const FRAMES_A_SECOND = 30;
const NARROW: PathConditions = { bitsASecond: 2e6, roundTrip: 40 };
const WIDE: PathConditions = { bitsASecond: 50e6, roundTrip: 100 };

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

interface Outcome {
  /** The latencies of the last third, by when any backlog has had time to build up. */
  readonly video: number[];
  readonly audio: number[];
  /** Payload that arrived while the tracks were being published, as a share of the link. */
  readonly goodput: number;
  /** The shares of the Objects that arrived. */
  readonly videoShare: number;
  readonly audioShare: number;
}

async function broadcast({ viewer, conditions, videoRate, seconds, flags }: Plan): Promise<Outcome> {
  await using stack = new AsyncDisposableStack();
  const venue = await stage(stack, flags);
  const publisher = await venue.join();
  const tracks = [
    { name: "video", priority: 128, bitsASecond: videoRate, objectsASecond: FRAMES_A_SECOND },
    { name: "audio", priority: 1, bitsASecond: 64e3, objectsASecond: 50 },
  ];
  const writers = await Promise.all(
    tracks.map(({ name, priority }) => publisher.publish("bench", name, { priority, firstGroup: 0 })),
  );
  const arrivalsOf = await viewer(stack, { stage: venue, conditions, tracks: ["video", "audio"] });
  // @moq/net does not tell when a subscription is accepted.
  await sleep(2000);

  const began = performance.now();
  const due = await Promise.all(
    tracks.map((pace, index) => publishPaced(writers[index]!, { ...pace, seconds })),
  );
  const ended = performance.now();
  await sleep(2000);
  const arrivals = await Promise.all(tracks.map(({ name }) => arrivalsOf(name)));
  const bits = tracks.map(({ bitsASecond, objectsASecond }, index) =>
    arrivals[index]!.filter(([, arrived]) => arrived <= ended).length * bitsASecond / objectsASecond
  );
  const [video, audio] = arrivals.map((all) =>
    latencies(all.filter(([, arrived]) => arrived > ended - (ended - began) / 3 && arrived <= ended))
  );
  return {
    video: video!,
    audio: audio!,
    goodput: (bits[0]! + bits[1]!) / (conditions.bitsASecond * (ended - began) / 1000),
    videoShare: arrivals[0]!.length / due[0]!,
    audioShare: arrivals[1]!.length / due[1]!,
  };
}

/** Sends video at twice the rate of the link, beside audio. */
export async function narrow({ viewer, flags }: Pick<Plan, "viewer" | "flags">, loss = 0): Promise<Figure[]> {
  const conditions = { ...NARROW, loss };
  const result = await broadcast({ viewer, conditions, videoRate: 4e6, seconds: SECONDS, flags });
  return [
    under(500, { name: "Median video latency", value: quantile(result.video, 0.5), unit: "ms" }),
    { name: "99th percentile, video", value: quantile(result.video, 0.99), unit: "ms" },
    { name: "Median audio latency", value: quantile(result.audio, 0.5), unit: "ms" },
    over(80, { name: "Goodput", value: 100 * result.goodput, unit: "%" }),
    whole("Audio delivered", result.audioShare),
  ];
}

/** A browser on a link of half the video's rate. */
export const slowLink: Benchmark = {
  description: "4 Mbit/s of video and an audio track into 2 Mbit/s at 40 ms, to Chromium for 60 s",
  run: () => narrow({ viewer: CHROMIUM }),
};

/** A raw-QUIC subscriber on the same link, whose receipts are MoQT requests. */
export const slowLinkQuic: Benchmark = {
  description: "the same load and link, to a raw-QUIC subscriber",
  run: () => narrow({ viewer: RAW_QUIC }),
};

/** Compares BBR with Cubic. There are no targets, since the figures only guide the choice of the default. */
export const controllers: Benchmark = {
  description: "the slow link to Chromium with each controller, at 0% and 1% loss, side by side",
  async run() {
    const runs = ["cubic", "bbr"].flatMap((congestion) =>
      [0, 1].map(async (percent) =>
        (await narrow({ viewer: CHROMIUM, flags: ["--congestion", congestion] }, percent / 100)).map((
          { name, value, unit },
        ) => (
          { name: `${congestion}, ${percent}%: ${name}`, value, unit }
        ))
      )
    );
    return (await Promise.all(runs)).flat();
  },
};

/** The window must not cap a path that has room. */
export const fastLink: Benchmark = {
  description: "25 Mbit/s of video on 50 Mbit/s at 100 ms, to a raw-QUIC subscriber for 20 s",
  async run() {
    const result = await broadcast({ viewer: RAW_QUIC, conditions: WIDE, videoRate: 25e6, seconds: 20 });
    return [
      whole("Video delivered", result.videoShare),
      { name: "Median latency", value: quantile(result.video, 0.5), unit: "ms" },
      { name: "99th percentile latency", value: quantile(result.video, 0.99), unit: "ms" },
    ];
  },
};
