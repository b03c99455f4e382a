/** Small messages from one writer that awaits `ready()` after each. */

import { type Benchmark, type Figure, median, over, whole } from "./benchmark.ts";
import { stage } from "./stage.ts";

const MESSAGES = 50_000;
const SIZE = 32;
const ROUNDS = 3;
const TARGET = 10_000;

/** How many messages each Group has. */
const GROUP_SIZES = [100, 1];

/** The time runs from the first write to the reader's last message. */
async function round(scheme: "moqt" | "ws", groupSize: number): Promise<{ rate: number; share: number }> {
  await using stack = new AsyncDisposableStack();
  const { relay, join } = await stage(stack, ["--profile", "reliable"]);
  const url = scheme === "moqt" ? relay.moqt : relay.http.replace("http", "ws");
  const writer = await (await join(url)).publish("bench", "messages");
  const reader = await (await join(url)).subscribe("bench", "messages");
  const began = performance.now();
  let [count, lastAt] = [0, began];
  const read = async () => {
    for await (const _ of reader) [count, lastAt] = [count + 1, performance.now()];
  };
  const reading = read();
  for (let index = 0; index < MESSAGES; index++) {
    if (index % groupSize === 0) writer.nextGroup();
    writer.write(new Uint8Array(SIZE));
    await writer.ready();
  }
  await Promise.all([writer.end(), reading]);
  return { rate: count / (lastAt - began) * 1000, share: count / MESSAGES };
}

export const messages: Benchmark = {
  description:
    `${MESSAGES} messages of ${SIZE} B from a writer that awaits ready() after each, to one reader`,
  async run() {
    const figures: Figure[] = [];
    for (const scheme of ["moqt", "ws"] as const) {
      for (const groupSize of GROUP_SIZES) {
        const rounds = [];
        while (rounds.length < ROUNDS) rounds.push(await round(scheme, groupSize));
        const name = `${scheme}://, Groups of ${groupSize}`;
        figures.push(
          over(TARGET, median(`${name}: messages`, rounds.map(({ rate }) => rate), "a second")),
          whole(`${name}: delivered`, Math.min(...rounds.map(({ share }) => share))),
        );
      }
    }
    return figures;
  },
};
