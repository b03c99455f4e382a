/** A crowd that dials all at once, on each engine with the default limits. */

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { connect } from "../../lib/mod.ts";
import { Sluice } from "../../tests/support/cli.ts";
import { atMost, type Benchmark, type Figure, median, pairedRatio, under, whole } from "./benchmark.ts";
import { load, pinToLoadCore, QUINN, SLUICE, start } from "./contenders.ts";
import { alternate, lineUp } from "./lineup.ts";
import { STORM_CPU } from "./quinn_targets.ts";

async function stormOnce(contender) {
  await using stack = new AsyncDisposableStack();
  await pinToLoadCore(stack);
  const relay = await start(stack, contender);
  const publisher = stack.adopt(await connect(relay.url, relay), (client) => client.close());
  await publisher.publish("storm", "track");
  const running = load(relay, ["--subscribers", "1", "--warmup", "0s", "--duration", "10s"]);
  await sleep(2000);
  const program = [Deno.execPath(), "run", "--allow-all", fileURLToPath(import.meta.resolve("./crowd.ts"))];
  const crowd = stack.use(new Sluice([relay.url, relay.fingerprint, `${relay.pid}`], { program }));
  return { crowd: JSON.parse((await crowd.finish()).stdout), running: await running };
}

type Storm = Awaited<ReturnType<typeof stormOnce>>;

function summarize(name: string, runs: readonly Storm[]): Figure[] {
  return [
    whole(`${name}: served, least`, Math.min(...runs.map(({ crowd }) => crowd.served))),
    under(3, median(`${name}: the last is served after`, runs.map(({ crowd }) => crowd.seconds), "s")),
    median(`${name}: the relay's CPU time`, runs.map(({ crowd }) => crowd.relayCpu), "s"),
    median(`${name}: the clients' CPU time`, runs.map(({ crowd }) => crowd.loadCpu), "s"),
    whole(
      `${name}: to the running one, least`,
      Math.min(...runs.map(({ running }) => running.objects.share)),
    ),
    median(`${name}: its worst latency`, runs.map(({ running }) => running.latency.max), "ms"),
  ];
}

/** Compares the engines' CPU time. A relay that turned sessions away skipped work, so that round does not count. */
export function compareEngines(quinn: readonly Storm[], deno: readonly Storm[]): Figure {
  const cost = ({ crowd }: Storm): number => crowd.served === 1 ? crowd.relayCpu : NaN;
  return atMost(
    STORM_CPU,
    pairedRatio(`${QUINN.name} / ${SLUICE.name}: CPU`, quinn.map(cost), deno.map(cost)),
  );
}

export const storm: Benchmark = {
  description: "1,000 sessions dial and subscribe at once, beside a running subscriber",
  takes: ["contenders", "rounds"],
  async run(settings) {
    const { present, absent } = lineUp([SLUICE, QUINN], settings);
    const runs = await alternate(present, { rounds: settings.rounds ?? 5, run: stormOnce });
    return [
      ...[...runs].flatMap(([{ name }, own]) => summarize(name, own)),
      ...runs.size === 2 ? [compareEngines(runs.get(QUINN), runs.get(SLUICE))] : [],
      ...absent,
    ];
  },
};
