import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import { assertBytes, bytes, MAX_HEX } from "./support.ts";

Deno.test("a value that is no unsigned 64-bit integer is not written as a varint", () => {
  for (const value of [-1, -1n, 0.5, NaN, Infinity, 2n ** 64n]) {
    assert.throws(() => new wire.Writer().varint(value), RangeError);
  }
});

Deno.test("the longest duration can be written again after it was read and rounded", () => {
  assertBytes(new wire.Writer().varint(new wire.Reader(bytes(MAX_HEX)).number()).finish(), MAX_HEX);
});

Deno.test("a long Reason Phrase is cut between characters", () => {
  assertBytes(new wire.Writer().reason("€".repeat(400)).finish(), `83ff ${"e282ac".repeat(341)}`);
});
