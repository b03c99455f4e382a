/** Sluice beside moq-relay and bare fan-out, under the same client, in alternating runs. */

import { fileURLToPath } from "node:url";
import { type Benchmark, type Figure, median } from "./benchmark.ts";
import { FLOOR, MOQ_RELAY, sluice, trial } from "./contenders.ts";

const ROUNDS = 5;
const TIMES = ["--warmup", "8s", "--duration", "12s"];

/** A run that delivered less did not do the work, and so is no cheap one. */
const LEAST_SHARE = 0.999;

const VIDEO = ["--size", "4kB", "--rate", "60"];
const AUDIO = ["--size", "160B", "--rate", "50"];
const MEETING = ["--room", "6", "--audio", "--size", "2083B", "--rate", "30"];

const SLUICE = sluice();
const SHAPED = {
  ...sluice("--profile", fileURLToPath(new URL("roomy.toml", import.meta.url))),
  name: "shaped Sluice",
};

const MISSING: Figure = {
  name: "moq-relay",
  value: NaN,
  unit: "",
  target: { text: 'run "cargo install moq-relay", or set SLUICE_TEST_MOQ_RELAY', met: false },
};

function atMost(most: number | undefined, figure: Figure): Figure {
  return most === undefined
    ? figure
    : { ...figure, target: { text: `at most ${most}`, met: figure.value <= most } };
}

/** Runs each contender once a round, and gives its runs. One that failed is left out, and counted. */
async function rounds(contenders, flags: string[]) {
  const runs = new Map(contenders.filter(Boolean).map((contender) => [contender, []]));
  const all = [];
  for (let round = 0; round < ROUNDS; round++) {
    const order = round % 2 === 0 ? [...runs] : [...runs].reverse();
    for (const [contender, own] of order) {
      const run = await trial(contender, [...flags, ...TIMES]);
      all.push({ contender, ...run });
      own.push(run.objects.share >= LEAST_SHARE ? run : undefined);
    }
    // The machine cannot carry this load, and further rounds would say the same.
    if (all.every(({ objects }) => objects.share < 0.9)) break;
  }
  const each = (contender, read) => runs.get(contender).filter(Boolean).map(read);
  const figures = [...runs].flatMap(([contender, own]): Figure[] => {
    const { name } = contender;
    const failed = own.filter((run) => !run).length;
    const tried = all.filter((run) => run.contender === contender);
    const limited = tried.filter(({ generator }) => generator.limited).length;
    return [
      median(`${name}: delivered`, tried.map(({ objects }) => 100 * objects.share), "%"),
      median(`${name}: CPU`, each(contender, (run) => run.secondsPerGbit), "s/Gbit"),
      median(`${name}: peak RSS`, each(contender, (run) => run.peak / 1e6), "MB"),
      median(`${name}: median latency`, each(contender, (run) => run.latency.p50), "ms"),
      ...failed > 0
        ? [{ name: `${name}: FAILED runs`, value: failed, unit: "", target: { text: "none", met: false } }]
        : [],
      ...limited > 0 ? [{ name: `${name}: runs limited by the load`, value: limited, unit: "" }] : [],
    ];
  });
  /** Each run is set against the other's of the same round, so that the machine's drift cancels. */
  const ratio = (what: string, [a, b], read, most?: number): Figure[] => {
    if (!b) return [];
    const ratios = runs.get(a).flatMap((run, round) =>
      run && runs.get(b)[round] ? read(run) / read(runs.get(b)[round]) : []
    );
    return [atMost(most, median(`${what}: ${a.name} / ${b.name}`, ratios, "times"))];
  };
  return { figures: MOQ_RELAY ? figures : [...figures, MISSING], ratio };
}

const cpu = (run) => run.secondsPerGbit;

function versus(
  description: string,
  flags: string[],
  most: { cpu: number; latency?: number; floor?: number; shaped?: number },
): Benchmark {
  return {
    description,
    async run() {
      const { figures, ratio } = await rounds(
        [most.shaped && SHAPED, SLUICE, MOQ_RELAY, most.floor && FLOOR],
        flags,
      );
      return [
        ...figures,
        ...ratio("CPU", [SLUICE, MOQ_RELAY], cpu, most.cpu),
        ...ratio("Latency", [SLUICE, MOQ_RELAY], (run) => run.latency.p50, most.latency),
        ...ratio("Peak RSS", [SLUICE, MOQ_RELAY], (run) => run.peak),
        ...most.floor ? ratio("CPU", [SLUICE, FLOOR], cpu, most.floor) : [],
        ...most.shaped ? ratio("CPU", [SHAPED, SLUICE], cpu, most.shaped) : [],
      ];
    },
  };
}

export const video = versus("1 to 200, 60 x 4 kB a second", [...VIDEO, "--subscribers", "200"], {
  cpu: 0.9,
  latency: 1,
  floor: 1.25,
  shaped: 1.1,
});
export const audio = versus("1 to 300, 50 x 160 B a second", [...AUDIO, "--subscribers", "300"], {
  cpu: 1,
  latency: 1,
  floor: 1.25,
});
export const [meetings, fewMeetings] = [20, 4].map((rooms) =>
  versus(`${rooms} rooms of 6, each sending audio and 500 kbit/s of video`, [
    ...MEETING,
    "--publishers",
    `${6 * rooms}`,
  ], { cpu: 1 })
);

/** What each subscriber beyond the first ten adds to the relay's RSS. */
export const memoryPerSubscriber: Benchmark = {
  description: "RSS after 60 s with 10 subscribers, and with 200 of video or 300 of audio",
  async run() {
    const figures: Figure[] = MOQ_RELAY ? [] : [MISSING];
    for (const [workload, flags, many] of [["Video", VIDEO, 200], ["Audio", AUDIO, 300]] as const) {
      const added = [];
      for (const contender of [SLUICE, MOQ_RELAY].filter(Boolean)) {
        const [few, full] = await Promise.all(
          [10, many].map((count) =>
            trial(contender, [
              ...flags,
              "--subscribers",
              String(count),
              "--warmup",
              "2s",
              "--duration",
              "58s",
            ])
          ),
        );
        const whole = Math.min(few.objects.share, full.objects.share) >= LEAST_SHARE;
        added.push(whole ? (full.rss - few.rss) / (many - 10) / 1e3 : NaN);
        figures.push(
          { name: `${workload}, ${contender.name}: RSS with 10`, value: few.rss / 1e6, unit: "MB" },
          { name: `${workload}, ${contender.name}: each further one`, value: added.at(-1), unit: "kB" },
        );
      }
      if (MOQ_RELAY) {
        figures.push(
          atMost(1, { name: `${workload}: Sluice / moq-relay`, value: added[0] / added[1], unit: "times" }),
        );
      }
    }
    return figures;
  },
};
