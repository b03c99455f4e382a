/** What the tests with other people's clients share. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { connect } from "../../lib/client/mod.ts";
import { systemClock, within } from "../../lib/clock.ts";
import { startRelay } from "../support/relay.ts";

/** Nothing else bounds a call into a page. */
const CASE_LIMIT_MS = 45_000;

/** A session of a class in `clients_page.ts`. Calling a method of the result calls it in the page. */
async function sessionIn(page, className) {
  const handle = await page.evaluateHandle((name) => new globalThis.bundle[name](), className);
  const call = (name, args) =>
    handle.evaluate((session, [name, args]) => session[name](...args), [name, args]);
  const receivedAtLeast = (count) =>
    page.waitForFunction(([session, n]) => session.received.length >= n, [handle, count], { polling: 5 });
  return new Proxy({ receivedAtLeast, then: undefined }, {
    get: (own, name) => name in own ? own[name] : (...args) => call(name, args),
  });
}

/**
 * Runs `body` with a relay of its own and the means to connect each client to it: `moqNet(draft)`, `playa()`, and
 * `ours()`, which speaks draft 22 on raw QUIC. A relay lingers as it closes, so that wait is added to `closings`.
 */
export async function runCase(page, body, closings) {
  const anyPort = { hostname: "localhost", port: 0 };
  const relay = await startRelay({ listen: anyPort, http: anyPort });
  const { port, httpPort, fingerprint } = relay;
  const urls = {
    http: `http://localhost:${httpPort}/live`,
    https: `https://localhost:${port}/live`,
    fingerprint,
  };
  const [clients, playas] = [[], []];
  const inPage = async (className, offered, expected) => {
    const session = await sessionIn(page, className);
    assert.equal(await session.connect(urls, offered), expected);
    return session;
  };
  const running = body({
    moqNet: (draft) => inPage("MoqNet", draft, draft ?? 20),
    async playa() {
      const session = await inPage("Playa", 18, 18);
      playas.push(session);
      return session;
    },
    async ours() {
      clients.push(await connect(`moqt://localhost:${port}/live`, { fingerprint, drafts: [22] }));
      return clients.at(-1);
    },
  }).then(async () => {
    // Playa closes its session over whatever it takes for a violation, even after the last Object.
    for (const session of playas) await session.announce("still/there");
    return true;
  });
  try {
    assert.ok(await within(systemClock, CASE_LIMIT_MS, running), "the case did not finish");
  } finally {
    await Promise.all(clients.map((client) => client.close()));
    closings.push(relay.close());
  }
}

/** Objects as `[group, object, hex]`, of sizes from one byte to many packets, no two alike. */
export function sampleObjects(groups, perGroup, sizes = [1, 160, 1200, 70_000, 5000]) {
  return Array.from({ length: groups * perGroup }, (_, index) => {
    const hash = createHash("shake256", { outputLength: sizes[index % sizes.length] }).update(String(index));
    return [Math.floor(index / perGroup), index % perGroup, hash.digest("hex")];
  });
}

/** What one of our readers yields, in the form of `sampleObjects`. */
export function entryOf({ group, object, payload, missing }) {
  return [group, object, missing ?? Buffer.from(payload).toString("hex")];
}

/** What one of our readers receives until its track ends, sorted. */
export async function readAll(reader) {
  const objects = await Array.fromAsync(
    reader,
    entryOf,
  );
  return objects.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
}

/** Writes `sampleObjects` to one of our tracks, and leaves the last Group open. */
export function writeAll(writer, objects, options) {
  for (const [group, object, hex] of objects) {
    if (object === 0) writer.nextGroup(group);
    writer.write(Buffer.from(hex, "hex"), options);
  }
}
