/** What the tests with other people's clients share. */

import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { startRelay } from "../../lib/relay.ts";
import { openPage } from "../support/browser.ts";

/** A relay on a free loopback port, for `await using`. */
export async function localRelay(options = {}) {
  const anyPort = { hostname: "localhost", port: 0 };
  const relay = await startRelay({ listen: anyPort, http: anyPort, ...options });
  return {
    quic: `moqt://localhost:${relay.port}/live`,
    http: `http://localhost:${relay.httpPort}/live`,
    https: `https://localhost:${relay.port}/live`,
    fingerprint: relay.fingerprint,
    [Symbol.asyncDispose]: () => relay.close(),
  };
}

/** Opens a page that has loaded a module of this folder. Calling a method of the result calls that export. */
export async function pageOf(browser, module) {
  const page = await openPage(browser, { bundle: new URL(module, import.meta.url) });
  const call = (name, args) =>
    page.evaluate(([name, args]) => globalThis.bundle[name](...args), [name, args]);
  const receivedAtLeast = (count) =>
    page.waitForFunction((n) => globalThis.bundle.received.length >= n, count);
  return new Proxy({ receivedAtLeast, then: undefined }, {
    get: (own, name) => name in own ? own[name] : (...args) => call(name, args),
  });
}

/** Objects as `[group, object, hex]`, of sizes from one byte to many packets, no two alike. */
export function sampleObjects(groups, perGroup, sizes = [1, 160, 1200, 70_000, 5000]) {
  return Array.from({ length: groups * perGroup }, (_, index) => {
    const hash = createHash("shake256", { outputLength: sizes[index % sizes.length] }).update(String(index));
    return [Math.floor(index / perGroup), index % perGroup, hash.digest("hex")];
  });
}

/** The payloads of one Group of `sampleObjects`. */
export function payloadsOf(objects, group) {
  return objects.filter(([id]) => id === group).map(([, , hex]) => hex);
}

/** What one of our readers receives until its track ends, in the form of `sampleObjects`. */
export async function readAll(reader) {
  const objects = await Array.fromAsync(
    reader,
    (o) => [o.group, o.object, Buffer.from(o.payload).toString("hex")],
  );
  return objects.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
}

/** Writes `sampleObjects` to one of our tracks, and leaves the last Group open. */
export function writeAll(writer, objects) {
  for (const [group, object, hex] of objects) {
    if (object === 0) writer.nextGroup(group);
    writer.write(Buffer.from(hex, "hex"));
  }
}
