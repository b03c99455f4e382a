import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertCloses,
  assertParams,
  decodeParams,
  MAX,
  MAX_HEX,
  ODD,
  SAFE,
  SAFE_HEX,
  sized,
  WIDE,
  WIDE_HEX,
} from "./support.ts";

Deno.test("each Range Filter has a set, perhaps a Property Type, and bounds as deltas", () => {
  const rows: [string, wire.Params][] = [
    ["01 25 05 ff 03 02 05 05", {
      subgroupFilters: [{ set: 255, ranges: [{ start: 3, end: 5 }, { start: 10, end: 15 }] }],
    }],
    [`01 26 0b 00 ${SAFE_HEX} 01 01`, {
      objectFilters: [{ set: 0, ranges: [{ start: SAFE, end: WIDE }, { start: ODD }] }],
    }],
    ["02 27 03 01 8080 00 01 02", {
      priorityFilters: [{ set: 1, ranges: [{ start: 128 }] }, { set: 2, ranges: [] }],
    }],
    [`01 28 0c 00 3c 00 ${MAX_HEX}`, {
      objectPropertyFilters: [{ set: 0, property: 0x3c, ranges: [{ start: 0, end: MAX }] }],
    }],
    [`01 29 0a 80 ${WIDE_HEX} 07`, {
      trackPropertyFilters: [{ set: 128, property: WIDE, ranges: [{ start: 7 }] }],
    }],
  ];
  for (const [hex, params] of rows) assertParams(hex, params);
});

Deno.test("a Range Filter of length 0 is an empty list", () => {
  assertParams("02 25 00 04 00", { subgroupFilters: [], trackPropertyFilters: [] });
});

Deno.test("bounds that call for INVALID_FILTER can be told and do not end the session", () => {
  const exceeds = (ranges: string, limit?: number) =>
    wire.exceeds(decodeParams(`01 27 ${sized(`00 ${ranges}`)}`).priorityFilters![0]!, limit);
  assert.deepEqual([`${MAX_HEX} 00`, `${MAX_HEX} 01`, `00 ${MAX_HEX} 01`].map((hex) => exceeds(hex)), [
    false,
    true,
    true,
  ]);
  assert.deepEqual(["80ff", "8100", "01 80ff"].map((hex) => exceeds(hex, 255)), [false, true, true]);
});

Deno.test("a Range Filter that ends inside a field is a violation", () => {
  assertCloses(decodeParams, ["01 25 02 00 80", "01 28 01 00", "01 26 05 00 01"]);
});
