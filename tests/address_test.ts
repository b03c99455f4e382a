import assert from "node:assert/strict";
import { isLoopback, isWildcard } from "../lib/address.ts";

const LOOPBACK = ["localhost", "LocalHost", "127.0.0.1", "127.8.9.10", "::1", "[::1]"];
const WILDCARD = ["0.0.0.0", "::", "[::]"];
const NEITHER = [
  "",
  "0",
  "0.0.0.1",
  "10.0.0.1",
  "127.1",
  "0177.0.0.1",
  "127.0.0.1.test",
  "::2",
  "::ffff:127.0.0.1",
];
const HOSTS = [...LOOPBACK, ...WILDCARD, ...NEITHER];

Deno.test("loopback is localhost, 127.0.0.0/8 in four decimal parts, and ::1", () => {
  assert.deepEqual(HOSTS.filter(isLoopback), LOOPBACK);
});

Deno.test("only an address of all zeros is a wildcard", () => {
  assert.deepEqual(HOSTS.filter((hostname) => isWildcard({ hostname })), WILDCARD);
});
