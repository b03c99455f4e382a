/**
 * What `spread_test.ts` runs in a network namespace. The clients are in that one, and the rule, the nodes and Redis
 * in a second, joined to it by a veth pair.
 */

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { type Client, connect } from "../../lib/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { FLAGS, serve, Sluice, sourceWith } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { findProgram } from "../support/programs.ts";

const PORTS = [4441, 4442, 4443];
const V4 = { prefix: "192.0.2.", length: 24, host: "192.0.2.1" };
const V6 = { prefix: "2001:db8::", length: 64, host: "[2001:db8::1]" };
const CLIENTS = [10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21];

assert.ok(
  Deno.networkInterfaces().length === 0,
  "run this through spread_test.ts, in a namespace of its own",
);

const page = Deno.readTextFileSync(new URL("../../docs/cluster.md", import.meta.url));
const rule = /^```nft\n(.*?)^```/ms.exec(page)![1]!;

const run = ([program, ...args]: string[], input: string) => execFileSync(program!, args, { input });
const ip = (lines: string[], within: string[] = []) =>
  run([...within, "ip", "-batch", "-"], lines.join("\n") + "\n");

await using stack = new AsyncDisposableStack();
const { cert, key, sha256: fingerprint } = await selfSignedCertificate();
const folder = stack.use(folderWith({ cert, key }));
const redis = stack.use(
  new Sluice(["--bind", "127.0.0.1", "--save", "", "--dir", folder.path], {
    program: [
      "unshare",
      "--net",
      "sh",
      "-c",
      'ip link set lo up && exec "$@"',
      "-",
      findProgram("redis-server")!,
    ],
    lifetime: 90_000,
  }),
);
await redis.stdout.until(/Ready to accept connections/);
const machine = ["nsenter", `--net=/proc/${redis.pid}/ns/net`];

function load(text: string): void {
  folder.write("sluice.nft", text);
  run([...machine, "nft", "-f", folder.at("sluice.nft")], "");
}

const addresses = (device: string, hosts: number[]) => [
  ...hosts.map((host) => `address add ${V4.prefix}${host}/${V4.length} dev ${device}`),
  ...hosts.map((host) => `address add ${V6.prefix}${host}/${V6.length} dev ${device} nodad`),
  `link set ${device} up`,
];
ip([`link add name clients type veth peer name public netns ${redis.pid}`, ...addresses("clients", CLIENTS)]);
ip(addresses("public", [1]), machine);
load(rule);

const nodes = await Promise.all(PORTS.map(async (port) => {
  const flags = {
    "listen": `[::]:${port}`,
    "advertise": `moqt://127.0.0.1:${port}`,
    "cluster": "redis://127.0.0.1:6379",
    "cert": folder.at("cert"),
    "key": folder.at("key"),
    "drain-uri": `https://${V4.host}`,
  };
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, value]);
  return stack.use(await serve(args, { program: [...machine, ...sourceWith(FLAGS)], lifetime: 90_000 }));
}));

const visits = new Map<string, number>();

/** Connects to the public port from an address, and finds the node in whose log that address turns up. */
async function visit(
  { prefix, host }: typeof V4,
  { from, url = `moqt://${host}` }: { from: number; url?: string },
): Promise<{ client: Client; node: number }> {
  const source = prefix + from;
  // A client's socket is bound to no address, so the route picks one, also for the family's earlier clients.
  ip([`route replace ${prefix}1 dev clients src ${source}`]);
  const client = stack.adopt(await connect(url, { fingerprint }), (client) => client.close());
  const node = await Promise.any(nodes.map(async ({ stderr }, index) => {
    const count = (visits.get(`${source} ${index}`) ?? 0) + 1;
    await stderr.until(new RegExp(`(from (::ffff:)?${RegExp.escape(source)}".*?){${count}}`, "s"));
    return index;
  }));
  visits.set(`${source} ${node}`, (visits.get(`${source} ${node}`) ?? 0) + 1);
  return { client, node };
}

async function placesOf(family: typeof V4, scheme: string): Promise<number[]> {
  const places = [];
  for (const from of CLIENTS) {
    const { client, node } = await visit(family, { from, url: `${scheme}://${family.host}` });
    await client.close();
    places.push(node);
  }
  return places;
}

const [v4, v6] = [await placesOf(V4, "moqt"), await placesOf(V6, "moqt")];
assert.deepEqual([new Set(v4).size, new Set(v6).size], [3, 3], "each family reaches every node");
load(rule);
assert.deepEqual(
  [await placesOf(V4, "https"), await placesOf(V6, "https")],
  [v4, v6],
  "an address keeps its node from a new port, after a reload",
);

const [leaving, staying] = [CLIENTS[v4.indexOf(0)]!, CLIENTS[v6.indexOf(2)]!];
const publisher = await visit(V6, { from: staying });
const writer = await publisher.client.publish("room", "chat");

async function hears({ client }: { client: Client }, text: string): Promise<void> {
  const reader = await client.subscribe("room", "chat");
  writer.nextGroup();
  writer.write(new TextEncoder().encode(text));
  for await (const { payload } of reader) if (new TextDecoder().decode(payload) === text) return;
  assert.fail(`the track ended without "${text}"`);
}

const subscriber = await visit(V4, { from: leaving });
assert.deepEqual([subscriber.node, publisher.node], [0, 2]);
await hears(subscriber, "across two nodes");

load(rule.replaceAll(`0 : ${PORTS[0]}`, `0 : ${PORTS[1]}`));
await hears(subscriber, "on the old node, after its slot has been given away");
const drained = nodes[0]!.kill("SIGTERM");
const moved = await visit(V4, { from: leaving, url: await subscriber.client.goAway });
assert.equal(moved.node, 1, "GOAWAY leads to the slot's new node");
await hears(moved, "on the new node");
await subscriber.client.close();
assert.equal((await drained).code, 0);
