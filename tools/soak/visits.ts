/** What the soak's passing clients do. A visit rejects if the relay fails a client that behaved. */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, connect } from "../../lib/mod.ts";
import { type Connection, dial } from "../../lib/transport/mod.ts";
import { DRAFTS, protocolOf } from "../../lib/wire/mod.ts";
import { publishPaced } from "../bench/load.ts";
import type { Dice } from "../../tests/fuzz/dice.ts";
import { Hostile } from "../../tests/fuzz/hostile.ts";
import { Sluice } from "../../tests/support/cli.ts";
import { Scripted } from "../../tests/support/scripted.ts";

/** How a visit reaches the relay, and the resources that end with the visit. */
export interface Visit {
  readonly url: string;
  readonly fingerprint: string;
  readonly dice: Dice;
  readonly stack: AsyncDisposableStack;
}

async function join({ url, fingerprint, dice, stack }: Visit): Promise<Client> {
  const client = await connect(url, { fingerprint, drafts: [dice.pick(DRAFTS).number] });
  return stack.adopt(client, () => client.close());
}

async function open({ url, fingerprint, dice, stack }: Visit): Promise<Connection> {
  const connection = await dial(new URL(url), { fingerprint, protocols: [protocolOf(dice.pick(DRAFTS))] });
  stack.defer(() => connection.close(0, ""));
  return connection;
}

/** Watches the steady track for a while, and leaves without unsubscribing half of the time. */
export async function watch(visit: Visit): Promise<void> {
  const { dice } = visit;
  const start = dice.pick(["next-object", "current-group", "next-group"]);
  const reader = await (await join(visit)).subscribe("soak", "steady", { start });
  const objects = reader[Symbol.asyncIterator]();
  for (let left = 1 + dice.below(100); left > 0; left--) {
    if ((await objects.next()).done) throw new Error(`it ended: ${Deno.inspect(await reader.ended)}`);
  }
  if (dice.chance()) reader.cancel();
  await sleep(dice.below(300));
}

/** Fetches recent Groups, or older ones than the relay has, and may leave midway. */
export async function fetch(visit: Visit): Promise<void> {
  const { dice } = visit;
  const client = await join(visit);
  const { largest } = await client.status("soak", "steady");
  const group = Math.max(0, Number(largest!.group) - dice.pick([1, 3, 30]));
  const range = { from: { group, object: 0 }, to: { group: group + 1, object: 0 } };
  let count = 0;
  for await (const item of await client.fetch("soak", "steady", { ...range, descending: dice.chance() })) {
    if ("payload" in item && ++count > 5 && dice.chance(0.02)) break;
  }
  assert.ok(count > 0, "a FETCH brought no Object");
}

/** Publishes a track of its own to a second client, which first finds its namespace. */
export async function publish(visit: Visit): Promise<void> {
  const { dice } = visit;
  const namespace = ["guest", String(dice.below(1e9))];
  const [source, viewer] = [await join(visit), await join(visit)];
  await source.announce(namespace);
  for await (const _ of viewer.namespaces(namespace)) break;
  const writer = await source.publish(namespace, "video", { onDemand: dice.chance() });
  const reader = await viewer.subscribe(namespace, "video");
  await publishPaced(writer, { bitsASecond: 300e3, objectsASecond: 10, seconds: 1 + dice.below(3) });
  await (dice.chance() ? writer.end() : source.close());
  assert.ok((await Array.fromAsync(reader)).length > 0, "a guest's track brought no Object");
}

/** Subscribes and reads nothing, or sits behind a link that is far too narrow. */
export async function stall(visit: Visit): Promise<void> {
  const peer = new Scripted(await open(visit));
  if (visit.dice.chance()) peer.stopReading();
  peer.subscribe("soak/steady");
  await sleep(5000 + visit.dice.below(15_000));
}

/** Runs two of the fuzzer's peers on another URL path, where they cannot publish to the steady track. */
export async function misbehave(visit: Visit): Promise<void> {
  const { dice } = visit;
  const path = "/rough";
  const url = new URL(path, visit.url).href;
  const enter = async () => new Hostile(await open({ ...visit, url }), dice, { path });
  const peers = [await enter(), await enter()];
  for (let moves = 0; moves < 60; moves++) {
    dice.pick(peers).move();
    await sleep(dice.below(100));
  }
}

/** Kills a `sluice pub` or a `sluice sub` at work, so that the relay hears nothing more. */
export async function die(visit: Visit): Promise<void> {
  const { url, fingerprint, dice, stack } = visit;
  const run = (command: string, ...track: [string, string]) =>
    stack.use(new Sluice([command, url, track[0], "--track", track[1], "--fingerprint", fingerprint]));
  const namespace = `doomed/${dice.below(1e9)}`;
  const viewer = await join(visit);
  if (dice.chance()) {
    const child = run("pub", namespace, "lines");
    const reader = await viewer.subscribe(namespace, "lines", { wait: 30_000 });
    await child.write("line\n".repeat(20));
    for await (const _ of reader) await child.kill("SIGKILL");
  } else {
    const child = run("sub", "soak", "steady");
    await child.stdout.until(/\n/);
    await child.kill("SIGKILL");
    await sleep(7000);
  }
}
