import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  assertParams,
  assertSame,
  at,
  D20,
  D21,
  D22,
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

const absolute = (start: wire.Location, end?: wire.Location) => ({ kind: "absolute", start, end } as const);
const filterOf = (draft: wire.Draft) => (hex: string) => decodeParams(`01 21 ${hex}`, draft).filter;

/** A filter, its bytes in draft 22, and its bytes in drafts 20 and 21 where those differ. */
const FORMS: [wire.LocationFilter, string, string?][] = [
  [{ kind: "none" }, "00"],
  [{ kind: "relative", groups: 0 }, "01 00"],
  [absolute(at(5, 127)), "02 05 7f"],
  [absolute(at(0, 0), at(0, MAX)), "03 00 00 00"],
  [absolute(at(5, 1), at(7, 0)), "04 05 01 02 00"],
  [{ kind: "next" }, "05", "02 00 00"],
  [{ kind: "relative", groups: 128 }, "01 8080", "02 8080"],
  [{ kind: "relative", groups: MAX }, `01 ${MAX_HEX}`, `09 ${MAX_HEX}`],
  [absolute(at(16384, 128)), "02 c04000 8080", "05 c04000 8080"],
  [absolute(at(SAFE, 0), at(ODD, MAX)), `03 ${SAFE_HEX} 00 02`, `0a ${SAFE_HEX} 00 02`],
  [
    absolute(at(0, MAX), at(MAX, WIDE)),
    `04 00 ${MAX_HEX} ${MAX_HEX} ${WIDE_HEX}`,
    `1b 00 ${MAX_HEX} ${MAX_HEX} ${WIDE_HEX}`,
  ],
];

Deno.test("each Location Filter has a type in draft 22 and a length before, in a fill too", () => {
  for (const [filter, typed, older = typed] of FORMS) {
    for (const [draft, hex] of [[D22, typed], [D21, older], [D20, older]] as const) {
      assertParams(`02 21 ${hex} 01 02`, { filter, descending: true }, draft);
      assertParams(`01 23 ${sized(`01 21 ${hex}`)}`, { fill: { filter } }, draft);
    }
  }
});

Deno.test("an open start at {0,0} is literal in draft 22 and is sent as no filter before", () => {
  const params = { filter: absolute(at(0, 0)) };
  assertParams("01 21 02 00 00", params);
  for (const draft of [D21, D20]) {
    assertBytes(wire.encodeMessage({ kind: "PUBLISH_STATE_NOTIFY", params }, draft), "22 0003 01 21 00");
    assertSame(filterOf(draft)("04 8000 8000"), { kind: "next" });
  }
});

Deno.test("an unknown type, a missing field or an End Group beyond 2^64 - 1 is a violation", () => {
  assertCloses(filterOf(D22), ["06", MAX_HEX, "02 01", `03 ${MAX_HEX} 00 01`, `04 01 00 ${MAX_HEX} 00`]);
  assertCloses(filterOf(D20), ["05 01 01 01 01 01", "01 80", "03 01 01", `0b ${MAX_HEX} 00 01`]);
});

Deno.test("a relative start counts back from the Next Group and stays within 64 bits", () => {
  for (
    const [largest, groups, start] of [[7, 0, 8], [7, 1, 7], [7, 9, 0], [7, MAX, 0], [MAX, 0, MAX], [
      SAFE,
      0,
      WIDE,
    ], [WIDE, 2, SAFE]]
  ) {
    const range = wire.resolveFilter({ kind: "relative", groups: groups! }, at(largest!, 3));
    assert.deepEqual(range, { start: at(start!, 0), end: at(MAX, MAX) });
  }
});

Deno.test("Next Object starts after the Largest Object, or at {0,0} on an empty track", () => {
  const starts = [at(7, SAFE), at(7, MAX), undefined].map((largest) =>
    wire.resolveFilter({ kind: "next" }, largest).start
  );
  assert.deepEqual(starts, [at(7, WIDE), at(8, 0), at(0, 0)]);
});
