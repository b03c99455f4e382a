import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  assertSame,
  at,
  body,
  fetchStream,
  MAX,
  MAX_HEX,
  ODD,
  ODD_HEX,
  parseAll,
  SAFE,
  SAFE_HEX,
  WIDE,
  WIDE_HEX,
} from "./support.ts";

const parse = (hex: string) => parseAll(fetchStream(), hex);

function item(group: wire.Id, object: wire.Id, fields: Partial<wire.MoqObject> = {}): wire.MoqObject {
  return { group, object, subgroup: 0, priority: 128, body: body("aa"), ...fields };
}

function assertStream(rows: [string, wire.FetchItem][], descending = false): void {
  assertSame(
    parseAll(fetchStream(descending), rows.map(([hex]) => hex).join(" ")),
    rows.map(([, each]) => each),
  );
  const encoder = new wire.FetchEncoder(descending);
  for (const [hex, each] of rows) {
    const writer = new wire.Writer();
    encoder.write(writer, each);
    assertBytes(writer.finish(), hex);
  }
}

Deno.test("a fetched Object has only the fields that do not follow from the one before, and no status", () => {
  assert.equal(wire.FETCH_HEADER, 5);
  assertStream([
    ["1c 05 02 80 01 aa", item(5, 2)],
    ["00 00", item(5, 3, { body: body("") })],
    ["04 04 01 aa", item(5, 7)],
    ["03 8080 01 aa", item(5, 8, { subgroup: 128 })],
    ["40 01 aa", item(5, 9, { subgroup: undefined })],
    ["0c 00 00 01 aa", item(6, 0)],
    ["3f 02 09 01 00 02 3c02 01 bb", item(9, 1, { subgroup: 9, priority: 0, body: body("bb", "3c02") })],
  ]);
});

Deno.test("fetched IDs stay exact across 2^53 and up to 2^64 - 1 in either Group order", () => {
  assertStream([
    [`1f ${SAFE_HEX} ${MAX_HEX} ${SAFE_HEX} 80 01 aa`, item(SAFE, SAFE, { subgroup: MAX })],
    ["00 01 aa", item(SAFE, WIDE)],
    ["0c 01 00 01 aa", item(ODD, 0)],
    [`04 ${MAX_HEX} 01 aa`, item(ODD, MAX)],
    ["0c ffffdffffffffffffd 00 01 aa", item(MAX, 0)],
  ]);
  assertStream([
    [`1c ${WIDE_HEX} 00 80 01 aa`, item(WIDE, 0)],
    ["0c 00 00 01 aa", item(SAFE, 0)],
    ["00 01 aa", item(SAFE, 1)],
    ["0c fe1ffffffffffffe 00 01 aa", item(0, 0)],
  ], true);
});

Deno.test("an End of Range has absolute IDs, and is the prior Location but not the prior priority", () => {
  assertStream([
    ["808c 02 05", { ...at(2, 5), cause: "absent" }],
    ["10 80 01 aa", item(2, 6)],
    ["810c 07 00", { ...at(7, 0), cause: "unknown" }],
    ["0c 00 00 01 aa", item(8, 0)],
    [`820c ${ODD_HEX} ${MAX_HEX}`, { ...at(ODD, MAX), cause: "timed-out" }],
  ]);
});

Deno.test("the forms that Sluice does not send are read too", () => {
  const rows: [string, wire.FetchItem][] = [
    ["1f 00 07 00 80 01 aa", item(0, 0, { subgroup: 7 })],
    ["01 01 aa", item(0, 1, { subgroup: 7 })],
    ["808c 00 04", { ...at(0, 4), cause: "absent" }],
    ["02 01 aa", item(0, 5, { subgroup: 8 })],
    ["08 00 01 aa", item(1, 6)],
    ["43 01 aa", item(1, 7, { subgroup: undefined })],
    ["8020 00 01 aa", item(1, 8)],
  ];
  assertSame(parse(rows.map(([hex]) => hex).join(" ")), rows.map(([, each]) => each));
});

Deno.test("a reference to a prior Object that there is not is a violation", () => {
  assertCloses(parse, [
    "14 00 80 00",
    "18 00 80 00",
    "0c 00 00 00",
    "1d 00 00 80 00",
    "1e 00 00 80 00",
    "808c 00 00  00 00",
    "808c 00 00  11 80 00",
    "808c 00 00  12 80 00",
  ]);
});

Deno.test("unknown flags from 128 up, or an ID outside 64 bits, are violations", () => {
  const last = `1f ${MAX_HEX} ${MAX_HEX} ${MAX_HEX} 80 00`;
  assertCloses(parse, [
    "8080",
    "808d",
    "818c",
    "840c",
    "f10000008c",
    MAX_HEX,
    `${last}  0c 00 00 00`,
    `${last}  00 00`,
    `${last}  04 01 00`,
    `${last}  06 00 00`,
  ]);
  assertCloses((hex) => parseAll(fetchStream(true), hex), [
    "1c 00 00 80 00  0c 00 00 00",
    `1c 05 00 80 00  0c ${MAX_HEX} 00 00`,
  ]);
});

Deno.test("a fetched payload or Properties over the limit are TooLarge", () => {
  for (const hex of ["1c 00 00 80 03", "3c 00 00 80 03"]) {
    assert.throws(() => parseAll(fetchStream(false, 2), hex), wire.TooLarge);
  }
});
