import * as wire from "../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  assertParams,
  assertSame,
  at,
  D22,
  decodeParams,
  MAX,
  MAX_HEX,
  ODD,
  ODD_HEX,
  SAFE,
  SAFE_HEX,
  sized,
} from "./support.ts";

const ROWS: [string, wire.Params][] = [
  ["00", {}],
  ["01 02 83e8", { objectTimeout: 1000 }],
  ["02 03 02 0201 00 02 0202", { tokens: [{ use: "alias", alias: 1 }, { use: "alias", alias: 2 }] }],
  ["01 04 c04000", { rendezvousTimeout: 16384 }],
  ["01 06 00", { subgroupTimeout: 0 }],
  [`01 08 ${SAFE_HEX}`, { expires: SAFE }],
  [`01 09 ${MAX_HEX} ${ODD_HEX}`, { largest: at(MAX, ODD) }],
  ["01 0a 8080", { fillTimeout: 128 }],
  ["01 10 00", { forward: false }],
  ["01 10 01", { forward: true }],
  ["01 20 ff", { priority: 255 }],
  ["01 21 01 02", { filter: { kind: "relative", groups: 2 } }],
  ["01 22 01", { descending: false }],
  ["01 22 02", { descending: true }],
  ["01 23 01 00", { fill: {} }],
  ["02 20 01 03 05 02 0a 64 16 c8", { priority: 1, fill: { fillTimeout: 100, priority: 200 } }],
  [`01 32 ${MAX_HEX}`, { newGroup: MAX }],
  ["01 34 02 0161 026263", { prefix: ["a", "bc"] }],
  ["01 35 00", { includeProperties: false }],
  ["01 35 01", { includeProperties: true }],
  ["04 02 05 0e 01 10 80 15 00", {
    includeProperties: false,
    priority: 128,
    objectTimeout: 5,
    forward: true,
  }],
];

Deno.test("each parameter has the draft's bytes, with types as ascending deltas", () => {
  for (const draft of [20, 21, 22].map((number) => wire.draftOf(`moqt-${number}`))) {
    for (const [hex, params] of ROWS) {
      assertParams(hex, params, draft);
    }
  }
});

Deno.test("parameters that are undefined, and an empty list of tokens, are not sent", () => {
  const params = { forward: undefined, tokens: [] };
  assertBytes(wire.encodeMessage({ kind: "PUBLISH_STATE_NOTIFY", params }, D22), "22 0001 00");
});

Deno.test("an unknown, overflowing or repeated parameter type is a violation", () => {
  assertCloses(decodeParams, [
    "01 00 00",
    "01 01 00",
    "01 24 00",
    "01 36 00",
    `02 02 00 ${MAX_HEX} 00`,
    "02 02 00 00 00",
    "02 23 00 00 00",
  ]);
});

Deno.test("FORWARD, GROUP_ORDER and INCLUDE_PROPERTIES take only their two values", () => {
  assertCloses(decodeParams, ["01 10 02", "01 10 8001", "01 22 00", "01 22 03", "01 35 02"]);
});

Deno.test("a count that disagrees with the parameters is a violation", () => {
  assertCloses(decodeParams, ["", "02 10 01", "00 10 01", `${MAX_HEX} 10 01`, "01 09 05"]);
});

const fillOf = (hex: string) => decodeParams(`01 23 ${sized(hex)}`).fill;

Deno.test("FILL_PARAMETERS of any length is read with a count and without one", () => {
  const wide = `04 ${ODD_HEX} ${ODD_HEX} 00 ${ODD_HEX}`;
  const filter = { kind: "absolute", start: at(ODD, ODD), end: at(ODD, ODD) };
  const ranges = Array(40).fill({ start: 0, end: 0 });
  const rows: [string, string, unknown][] = [
    ["00", "", {}],
    ["01", "21 01 01", { filter: { kind: "relative", groups: 1 } }],
    ["8001", "20 07", { priority: 7 }],
    ["02", `0a 64 17 ${wide}`, { fillTimeout: 100, filter }],
    ["01", `26 51 00 ${"0000".repeat(40)}`, { objectFilters: [{ set: 0, ranges }] }],
    ["0a", `25 00 ${"0000".repeat(9)}`, { subgroupFilters: [] }],
  ];
  for (const [count, hex, fill] of rows) {
    assertSame(fillOf(`${count} ${hex}`), fill);
    assertSame(fillOf(hex), fill);
  }
});

Deno.test("FILL_PARAMETERS that nests, is cut or holds an illegal value is a violation", () => {
  assertCloses(fillOf, [
    "01 23 01 00",
    "23 00",
    "02 20 01",
    "01 20 01 00",
    "01 22 03",
    "22 03",
    "01 03 01 09",
  ]);
});
