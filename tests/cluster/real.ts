/** What the tests on real sockets share. */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../../lib/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { scrape } from "../support/metrics.ts";
import { localRelay } from "../support/relay.ts";

/** Relays share it, as they do behind one name, so that a client can move between them. */
export const CERTIFICATE = await selfSignedCertificate();

/** A relay in this process. */
export const relayWith = (options) =>
  localRelay({ certificate: CERTIFICATE, ca: CERTIFICATE.cert, ...options });

/** Waits for `check` to hold, and fails if it does not in `ms`. */
export async function until(check, ms = 20_000) {
  for (const deadline = performance.now() + ms; !await check(); await sleep(25)) {
    assert.ok(performance.now() < deadline, `this never held: ${check}`);
  }
}

/** How many nodes a relay knows of, itself included. */
export const nodesOf = async ({ http }) => (await scrape(http)).sluice_cluster_nodes;

/** Whether a relay can use its directory. */
export const inTouch = async ({ http }) => (await scrape(http)).sluice_directory_up === 1;

/** Runs scenarios side by side, since they mostly wait, and reports each as a step. */
export async function together(t, scenarios) {
  const runs = Object.entries(scenarios).map(([name, scenario]) => [name, scenario()]);
  await Promise.allSettled(runs.map(([, run]) => run));
  for (const [name, run] of runs) await t.step(name, () => run);
}

/** Library clients, which are closed when it goes out of scope. */
export class Clients {
  #all = [];
  #timers = [];

  async at(url, options = {}) {
    const client = await connect(url, { fingerprint: CERTIFICATE.sha256, ...options });
    this.#all.push(client);
    return client;
  }

  /** Publishes `demo/NAME` at each URL alike: a count, 20 times a second and ten to a Group. */
  async count(urls, name, { firstGroup = 0, ...options } = {}) {
    const clients = await Promise.all([urls].flat().map((url) => this.at(url, options)));
    const writers = await Promise.all(clients.map((client) => client.publish("demo", name, { firstGroup })));
    const counter = { next: 0 };
    this.#timers.push(setInterval(() => {
      const payload = new TextEncoder().encode(String(counter.next++));
      for (const writer of writers.filter((_, index) => clients[index].isOpen)) {
        writer.write(payload);
        if (counter.next % 10 === 0) writer.nextGroup();
      }
    }, 50));
    return counter;
  }

  /** Subscribes to such a count, and resolves once it flows. */
  async watch(url, name, { wait = undefined, ...options } = {}) {
    const reader = await (await this.at(url, options)).subscribe("demo", name, { ordered: true, wait });
    const viewer = { got: [], end: undefined };
    (async () => {
      for await (const { payload } of reader) viewer.got.push(Number(new TextDecoder().decode(payload)));
      viewer.end = await reader.ended;
    })();
    await until(() => viewer.got.length > 0);
    return viewer;
  }

  /** The namespaces that a relay tells of, as `+a/b` and `-a/b`. */
  async discover(url, options = {}) {
    const events = (await this.at(url, options)).namespaces();
    const told = [];
    (async () => {
      for await (const { namespace, announced } of events) {
        told.push((announced ? "+" : "-") + namespace.join("/"));
      }
    })().catch((error) => told.push(error.message));
    return told;
  }

  async [Symbol.asyncDispose]() {
    this.#timers.forEach(clearInterval);
    await Promise.all(this.#all.map((client) => client.close()));
  }
}

/** Asserts that a viewer is still getting a count, and has missed none of it. */
export async function assertSteady(viewer, { next }) {
  await until(() => viewer.end || viewer.got.includes(next));
  assert.equal(viewer.end, undefined);
  const got = viewer.got.filter((number) => number <= next).sort((a, b) => a - b);
  assert.deepEqual(got, Array.from({ length: next - got[0] + 1 }, (_, index) => got[0] + index));
}
