/** What a viewer sees and hears in `<sluice-player>`, in Chromium. */

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { chromiumWith } from "../browsers/launchers/mod.ts";
import { BEEP, h264, LADDER, readCode, Studio } from "../browsers/player/studio.ts";
import { type Output, Viewer } from "../browsers/player/viewer.ts";
import { until } from "../browsers/until.ts";
import { type Benchmark, type Figure, median, quantile, under } from "./benchmark.ts";

const DEMO = fileURLToPath(new URL("../../lib/media/demo.mp4", import.meta.url));
const JOINS = 5;

/** A painted frame is seen at the display's next refresh. */
const REFRESH_MS = 1000 / 60;

type Watch = (attributes?: Record<string, string | boolean>) => Promise<Viewer>;

function benchmark(
  description: string,
  run: (studio: Studio, watch: Watch) => Promise<Figure[]>,
  ...flags: string[]
): Benchmark {
  return {
    description,
    async run() {
      await using studio = new Studio();
      await studio.start(...flags);
      await using browser = await chromiumWith(["--autoplay-policy=no-user-gesture-required"]).launch();
      return await run(studio, async (attributes) => {
        await until(() => studio.api<unknown[]>("broadcasts"), ({ length }) => length > 0);
        return await Viewer.open(browser, studio.origin, { broadcast: "show", ...attributes });
      });
    },
  };
}

/** What is seen and heard in the next so many seconds. */
async function during(viewer: Viewer, seconds: number): Promise<Output> {
  const from = Date.now();
  await sleep(seconds * 1000 + 200);
  return await viewer.output(from, from + seconds * 1000);
}

const percent = (name: string, share: number): Figure => ({ name, value: 100 * share, unit: "%" });
const ms = (name: string, value: number): Figure => ({ name, value, unit: "ms" });

/** When a frame that was taken after `since` was first painted within a second of its taking. */
const liveAgain = ({ frames }: Output, since: number) =>
  (frames.find((frame) => readCode(frame).age < 1000 && frame.at - readCode(frame).age >= since - 100)?.at ??
    NaN) - since;

const clear = benchmark("A live encode on a clear link, for 20 s", async (studio, watch) => {
  studio.goLive("show");
  const firsts = [];
  let viewer = await watch();
  while (firsts.length < JOINS) {
    await viewer.plays();
    viewer = await watch({ readsCode: true });
    await viewer.plays();
    firsts.push((await viewer.output(viewer.joinedAt)).frames[0]!.at - viewer.joinedAt);
  }
  const { frames, blocks, silent, frozen } = await during(viewer, 20);
  const beeps = blocks.filter(({ peak }, index) => peak > BEEP / 2 && blocks[index - 1]?.peak! <= BEEP / 2);
  const skews = frames.filter((frame) => readCode(frame).marked).map(({ at }) =>
    Math.min(...beeps.map((beep) => Math.abs(beep.at - at - REFRESH_MS)))
  );
  await viewer.set({ paused: true });
  await sleep(10_000);
  const resumedAt = Date.now();
  await viewer.set({ paused: false });
  await sleep(3000);
  return [
    under(
      200,
      ms("Glass to glass, median", quantile(frames.map((frame) => readCode(frame).age), 0.5) + REFRESH_MS),
    ),
    under(500, median("First picture", firsts, "ms")),
    under(50, median("Between sound and picture", skews, "ms")),
    percent("Silent", silent),
    percent("Frozen", frozen),
    under(1000, ms("Live again after a pause", liveAgain(await viewer.output(resumedAt), resumedAt))),
  ];
});

const narrow = benchmark(
  "The demo, and 2.5 Mbit/s with 10 s between key frames, under 3g for 40 s",
  async (studio, watch) => {
    const long = await studio.encode(
      "long.mp4",
      `-t 10 -map 0 -map 1 ${h264(2500)} -vf noise=alls=12:allf=t -g 300 -c:a aac -b:a 96k`,
    );
    const figures = [];
    for (const [name, file] of [["The demo", DEMO], ["2.5 Mbit/s", long]] as const) {
      await using _pub = studio.publish(name, "--loop", file);
      const viewer = await watch({ broadcast: name, query: "profile=3g" });
      await viewer.plays({ frames: 0, blocks: 1 });
      const { silent, frozen } = await during(viewer, 40);
      figures.push(under(1, percent(`${name}: silent`, silent)), percent(`${name}: frozen`, frozen));
      figures.push(ms(`${name}: buffer at the end`, (await viewer.status()).buffer!));
    }
    return figures;
  },
);

const renditions = benchmark(
  "Renditions of 1,500 and 300 kbit/s: a clear link, 3g for 45 s, and clear again",
  async (studio, watch) => {
    studio.publish("show", "--loop", await studio.encode("ladder.mp4", LADDER));
    const viewer = await watch();
    await viewer.plays({ frames: 90 });
    const after = async (profile: string, seconds: number, width: number) => {
      await studio.reshape(profile);
      const from = Date.now();
      const { frames } = await during(viewer, seconds);
      return {
        from,
        took: (frames[frames.findLastIndex((frame) => frame.width !== width) + 1]?.at ?? NaN) - from,
      };
    };
    const down = await after("3g", 45, 320);
    const { frozen } = await viewer.output(down.from + (down.took || 0));
    const { silent } = await viewer.output(down.from, down.from + 45_000);
    const up = await after("default", 25, 640);
    return [
      under(5000, ms("On the lower for good after", down.took)),
      under(2, percent("Then frozen", frozen)),
      percent("Silent under 3g", silent),
      under(20_000, ms("Back up after", up.took)),
    ];
  },
);

const backup = benchmark(
  "A backup encoder takes over from one that is killed, three times",
  async (studio, watch) => {
    let main = studio.goLive("show");
    const viewer = await watch({ readsCode: true });
    const [pictures, sounds] = [[], []] as [number[], number[]];
    while (pictures.length < 3) {
      await viewer.plays();
      const standby = studio.goLive("show");
      await sleep(5000 + 300 * pictures.length);
      await main.kill("SIGKILL");
      const killedAt = Date.now();
      await sleep(6000);
      // What the main encoder had sent has been played by then.
      const output = await viewer.output(killedAt + 500, Date.now() - 200);
      pictures.push(liveAgain(output, killedAt + 500) + 500);
      const heard = output.blocks.filter(({ peak }) => peak > BEEP / 8);
      const afterGap = heard.findLast(({ at }, index) => at - (heard[index - 1]?.at ?? killedAt) > 50);
      sounds.push((afterGap?.at ?? NaN) - killedAt);
      main = standby;
    }
    return [
      under(3000, median("Picture live again", pictures, "ms")),
      under(3000, median("Sound again", sounds, "ms")),
    ];
  },
  "--standby",
  "show",
);

/** The player's benchmarks, by name. */
export const player: Record<string, Benchmark> = {
  "player:clear": clear,
  "player:3g": narrow,
  "player:renditions": renditions,
  "player:backup": backup,
};
