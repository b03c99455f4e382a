/** Many tracks of small Objects between library clients, as in a price feed. */

import { fileURLToPath } from "node:url";
import { Sluice } from "../../tests/support/cli.ts";
import { type Benchmark, type Figure, quantile, whole } from "./benchmark.ts";
import { stage } from "./stage.ts";
import { FEED, type Tally } from "./tracks_feed.ts";
import { peakMemory, watchCpu } from "./usage.ts";

const READERS = 10;
const CLIENT = fileURLToPath(new URL("tracks_client.ts", import.meta.url));

/** Waits for a client to print a line. Rejects with the client's error if it exits first. */
async function line(client: Sluice, pattern: RegExp): Promise<string> {
  const match = await client.stdout.until(pattern).catch(() => undefined);
  if (match) return match[0];
  throw new Error((await client.finish()).stderr.split("\n")[0] || "a client ran out of time");
}

/** Each client is a process of its own, so that the report can say who used the cores. */
async function feed(readers: number): Promise<Figure[]> {
  await using stack = new AsyncDisposableStack();
  const { relay } = await stage(stack);
  const program = [Deno.execPath(), "run", "--quiet", "--allow-all", CLIENT];
  const start = async (role: string) => {
    const client = stack.use(
      new Sluice([role, relay.moqt, relay.fingerprint], { program, lifetime: 150_000 }),
    );
    await line(client, /ready\n/);
    return client;
  };
  const clients = [await start("writer")];
  while (clients.length <= readers) clients.push(await start("reader"));
  const watches = await Promise.all([relay, ...clients].map(({ pid }) => watchCpu(pid)));
  const began = performance.now();
  await clients[0]!.write("\n");
  await line(clients[0]!, /written\n/);
  const seconds = (performance.now() - began) / 1000;
  const [relayShare, writerShare, ...readerShares] = await Promise.all(watches.map((watch) => watch()));
  const tallies: Tally[] = await Promise.all(
    clients.slice(1).map(async (client) => JSON.parse(await line(client, /\{.*\}\n/))),
  );
  const sum = (values: number[]) => values.reduce((sum, value) => sum + value, 0);
  const due = readers * FEED.tracks * FEED.objectsASecond * FEED.seconds;
  return [
    whole("Objects delivered", sum(tallies.map(({ objects }) => objects)) / due),
    { name: "Time that writing took", value: seconds, unit: "s" },
    { name: "Median latency", value: quantile(tallies.map(({ latency }) => latency), 0.5), unit: "ms" },
    { name: "Relay's share of a core", value: 100 * relayShare!, unit: "%" },
    { name: "Writer's share of a core", value: 100 * writerShare!, unit: "%" },
    { name: "Readers' share of a core, together", value: 100 * sum(readerShares), unit: "%" },
    { name: "Relay's peak RSS", value: await peakMemory(relay.pid) / 1e6, unit: "MB" },
  ];
}

export const tracks: Benchmark = {
  description: `${FEED.tracks} tracks of ${FEED.objectsASecond} Objects a second for ${FEED.seconds} s, ` +
    `from a library client to one other and then to ${READERS}`,
  async run() {
    const figures = [];
    for (const readers of [1, READERS]) {
      const own = await feed(readers).catch(({ message }) => [whole(`Given up (${message})`, NaN)]);
      figures.push(...own.map((figure) => ({ ...figure, name: `To ${readers}: ${figure.name}` })));
    }
    return figures;
  },
};
