import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  assertSame,
  bytes,
  D22,
  KEY_VALUE_FORMATTING_ERROR,
  MAX,
  MAX_HEX,
  ODD,
  SAFE,
  SAFE_HEX,
  sized,
  WIDE,
} from "./support.ts";

const track = (hex: string) => new wire.TrackProperties(bytes(hex));

Deno.test("a pair's type is a delta, and the type's parity chooses an integer or bytes", () => {
  const rows: [string, wire.Pair[]][] = [
    ["", []],
    ["01 01 aa 01 8080 00 07", [{ type: 1, value: bytes("aa") }, { type: 2, value: 128 }, {
      type: 2,
      value: 7,
    }]],
    [`${SAFE_HEX} 00 01 ${MAX_HEX} 01 01 bb`, [{ type: SAFE, value: bytes("") }, { type: WIDE, value: MAX }, {
      type: ODD,
      value: bytes("bb"),
    }]],
    [`${MAX_HEX} c0ffff ${"00".repeat(65535)}`, [{ type: MAX, value: new Uint8Array(65535) }]],
  ];
  for (const [hex, pairs] of rows) {
    assertSame(wire.decodePairs(bytes(hex)), pairs);
    assertBytes(wire.encodePairs(pairs), hex);
  }
});

Deno.test("a type beyond 2^64 - 1, a value over 65535 bytes or a cut pair is a violation", () => {
  assertCloses(track, [`${MAX_HEX} 00 01 00`, `01 c10000 ${"00".repeat(65536)}`, "78", "79 02 aa", "80"]);
});

Deno.test("Track Properties have the draft's types and defaults", () => {
  const values = (
    p: wire.TrackProperties,
  ) => [p.objectTimeout, p.maxCacheDuration, p.subgroupTimeout, p.priority, p.descending, p.dynamicGroups];
  const all = "02 0a 02 00 02 1e 08 80ff 14 02 0e 01";
  assert.deepEqual(values(track("")), [0, Infinity, 0, 128, false, false]);
  assert.deepEqual(values(track(all)), [10, 0, 30, 255, true, true]);
  assert.deepEqual(values(track(`0b ${sized(all)}`)), [10, 0, 30, 255, true, true]);
});

Deno.test("the gap Properties are found inside Immutable Properties and outside", () => {
  const pairs = wire.decodeProperties(bytes(`0b 02 3c 02 33 ${MAX_HEX}`));
  assert.equal(wire.integerOf(pairs, wire.Property.PRIOR_GROUP_GAP), 2);
  assert.equal(wire.integerOf(pairs, wire.Property.PRIOR_OBJECT_GAP), MAX);
});

Deno.test("a priority, Group order or DYNAMIC_GROUPS out of range is a violation wherever it stands", () => {
  const illegal = ["0e 8100", "22 00", "22 03", "30 02", `30 ${MAX_HEX}`, "22 01 00 03"];
  assertCloses(track, [...illegal, ...illegal.map((hex) => `0b ${sized(hex)}`)]);
});

Deno.test("Immutable Properties that are not a list of pairs are a KEY_VALUE_FORMATTING_ERROR", () => {
  assertCloses(track, ["0b 01 02", "0b 03 01 05 aa"], KEY_VALUE_FORMATTING_ERROR);
});

Deno.test("the Property types from 0x4000 to 0x7fff are mandatory", () => {
  const lists = ["bfff 00", "c04000 00", "c07fff 00", "c08000 00", "0b 04 c04000 00"];
  assert.deepEqual(lists.map((hex) => track(hex).mandatory), [false, true, true, false, true]);
});

Deno.test("Track Properties keep their exact bytes, in a copy even when they are read from a Buffer", () => {
  const hex = "07 0007 00 0b 04 8002 8005";
  const input = Buffer.from(bytes(hex));
  const message = wire.readMessage(new wire.Reader(input), D22);
  input.fill(0);
  assertBytes(wire.encodeMessage(message, D22), hex);
});
