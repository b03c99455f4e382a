import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  assertSame,
  body,
  bytes,
  MAX,
  MAX_HEX,
  ODD,
  ODD_HEX,
  SAFE,
  SAFE_HEX,
} from "./support.ts";

const parse = (hex: string) => wire.decodeDatagram(bytes(hex));
const BASE = { alias: 1, group: 2, object: 3, priority: 128, endsGroup: false, body: body("aa") };

Deno.test("each flag of a datagram has the draft's bit and field", () => {
  const rows: [string, Partial<wire.Datagram>][] = [
    ["00 01 02 03 80 aa", {}],
    ["01 01 02 03 80 02 3c01 aa", { body: body("aa", "3c01") }],
    ["02 01 02 03 80 aa", { endsGroup: true }],
    ["02 01 02 03 80", { endsGroup: true, body: body("") }],
    ["04 01 02 00 aa", { object: 0, priority: 0 }],
    ["08 01 02 03 aa", { priority: undefined }],
    ["20 01 02 03 80 00", { body: body("") }],
    ["20 01 02 03 80 03", { body: body("", "", 3) }],
    ["21 01 02 03 80 02 3c01 00", { body: body("", "3c01") }],
    ["2c 01 02 04", { object: 0, priority: undefined, body: body("", "", 4) }],
    [`00 ${SAFE_HEX} ${ODD_HEX} ${MAX_HEX} ff aa`, { alias: SAFE, group: ODD, object: MAX, priority: 255 }],
  ];
  for (const [hex, fields] of rows) {
    assertSame(parse(hex), { ...BASE, ...fields });
    assertBytes(wire.encodeDatagram({ ...BASE, ...fields }), hex);
  }
});

Deno.test("24 datagram types are legal and every other is a violation", () => {
  const legal = [...Array(16).keys(), 0x20, 0x21, 0x24, 0x25, 0x28, 0x29, 0x2c, 0x2d];
  for (let type = 0; type < 0x200; type++) {
    const fields = `01 02 ${type & 4 ? "" : "03"} ${type & 8 ? "" : "80"} ${type & 1 ? "02 3c01" : ""} 00`;
    const hex = `${(0x8000 + type).toString(16)} ${fields}`;
    if (legal.includes(type)) assert.equal(parse(hex)?.group, 2);
    else assertCloses(parse, [hex]);
  }
  assertCloses(parse, ["f100000000 01 02 03 80 aa", `${MAX_HEX} 01 02 03 80 aa`, "f0132b3e28"]);
});

Deno.test("empty Properties, Properties with an end status, an unknown status or a wrong length are violations", () => {
  assertCloses(parse, [
    "0d 01 02 00 aa",
    "2d 01 02 02 3c01 03",
    "2c 01 02 01",
    "2c 01 02 00 aa",
    "2c 01 02",
    "",
    "00 01 02 03",
    "0d 01 02 01 78",
    `0d 01 02 ${MAX_HEX}`,
  ]);
});

Deno.test("a padding datagram is discarded", () => {
  for (const hex of ["f0132b3e29", "f0132b3e29 000000"]) assert.equal(parse(hex), undefined);
});
