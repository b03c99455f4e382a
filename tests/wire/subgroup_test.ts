import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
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
  parseAll,
  SAFE,
  SAFE_HEX,
  subgroupStream,
  WIDE,
} from "./support.ts";

const parse = (hex: string) => parseAll(subgroupStream(), hex);
const BASE = {
  alias: 1,
  group: 2,
  subgroup: 0,
  priority: 128,
  hasProperties: false,
  endsGroup: false,
  first: false,
};

function assertStream(hex: string, header: wire.SubgroupHeader, objects: [wire.Id, wire.Body][]): void {
  assertSame(parse(hex), [header, ...objects]);
  const encoder = new wire.SubgroupEncoder(header);
  assertBytes(Buffer.concat(objects.map(([id, content]) => encoder.encode(id, content))), hex);
}

Deno.test("each flag of a subgroup header has the draft's bit and field", () => {
  const rows: [string, Partial<wire.SubgroupHeader>][] = [
    ["10 01 02 80", {}],
    ["11 01 02 80", { hasProperties: true }],
    ["12 01 02 80", { subgroup: undefined }],
    ["14 01 02 8080 ff", { subgroup: 128, priority: 255 }],
    ["18 01 02 00", { endsGroup: true, priority: 0 }],
    ["30 01 02", { priority: undefined }],
    ["50 01 02 80", { first: true }],
    [`7d ${SAFE_HEX} ${MAX_HEX} ${ODD_HEX}`, {
      alias: SAFE,
      group: MAX,
      subgroup: ODD,
      priority: undefined,
      hasProperties: true,
      endsGroup: true,
      first: true,
    }],
  ];
  for (const [hex, fields] of rows) {
    assertSame(parse(hex), [{ ...BASE, ...fields }]);
    assertBytes(wire.writeSubgroupHeader(new wire.Writer(), { ...BASE, ...fields }).finish(), hex);
  }
});

Deno.test("the types of subgroup streams are those under 128 with bit 4", () => {
  for (let type = 0; type < 0x200; type++) {
    assert.equal(wire.isSubgroupType(type), [1, 3, 5, 7].includes(Math.floor(type / 16)));
  }
  assert.ok(!wire.isSubgroupType(2 ** 32 + 0x10));
});

Deno.test("the reserved SUBGROUP_ID_MODE is a violation", () => {
  assertCloses(parse, ["1", "3", "5", "7"].flatMap((high) => ["6", "7", "e", "f"].map((low) => high + low)));
});

Deno.test("Object IDs are deltas less one, and only an empty Object has a status", () => {
  assertStream(`10 01 02 80  05 02 aabb  00 00 00  03 8080 ${"cc".repeat(128)}  00 00 03`, BASE, [
    [5, body("aabb")],
    [6, body("")],
    [10, body("cc".repeat(128))],
    [11, body("", "", 3)],
  ]);
});

Deno.test("Object IDs stay exact across 2^53 and up to 2^64 - 1", () => {
  assertStream(`10 01 02 80  ${SAFE_HEX} 01 aa  00 01 bb  00 01 cc  ffffdffffffffffffd 00 04`, BASE, [
    [SAFE, body("aa")],
    [WIDE, body("bb")],
    [ODD, body("cc")],
    [MAX, body("", "", 4)],
  ]);
});

Deno.test("on a stream with Properties every Object has the field, if only an empty one", () => {
  assertStream("11 01 02 80  00 02 3c01 01 aa  00 00 01 bb  00 02 7807 00 00  00 00 00 03", {
    ...BASE,
    hasProperties: true,
  }, [
    [0, body("aa", "3c01")],
    [1, body("bb")],
    [2, body("", "7807")],
    [3, body("", "", 3)],
  ]);
});

Deno.test("an empty Properties field is dropped on a stream without them, and a full one is refused", () => {
  const encoder = new wire.SubgroupEncoder(BASE);
  assertBytes(encoder.encode(0, new wire.Body({ payload: bytes("aa") }, true)), "10 01 02 80  00 01 aa");
  assert.throws(() => encoder.encode(1, body("aa", "3c01")), RangeError);
});

Deno.test("an ID beyond 2^64 - 1, an unknown status or misplaced Properties are violations", () => {
  assertCloses(parse, [
    `30 01 02  ${MAX_HEX} 01 aa  00 01 bb`,
    `30 01 02  00 01 aa  ${MAX_HEX} 01 bb`,
    "30 01 02  00 00 01",
    "30 01 02  00 00 02",
    "30 01 02  00 00 05",
    `30 01 02  00 00 ${MAX_HEX}`,
    "31 01 02  00 02 3c01 00 03",
    "31 01 02  00 02 3c01 00 04",
    "31 01 02  00 01 78 01 aa",
  ]);
});

Deno.test("a payload or Properties over the limit are TooLarge as soon as their length is known", () => {
  assert.equal(parseAll(subgroupStream(2), "31 01 02  00 02 3c01 02 aabb").length, 2);
  for (const hex of ["30 01 02  00 03", "31 01 02  00 03", `30 01 02  00 ${MAX_HEX}`]) {
    assert.throws(() => parseAll(subgroupStream(2), hex), wire.TooLarge);
  }
});

Deno.test("an Object is announced once, when its header is whole", () => {
  const [input, parser, events] = [new wire.Assembler(), new wire.SubgroupParser(BASE, 9), [] as string[]];
  for (const hex of ["07", "02", "aa", "bb"]) {
    input.push(bytes(hex));
    parser.parse(input, {
      begin: (id) => events.push(`begin ${id}`),
      object: (id) => events.push(`object ${id}`),
    });
    events.push(parser.midObject ? "inside" : "outside");
  }
  assert.deepEqual(events, ["outside", "begin 7", "inside", "inside", "object 7", "outside"]);
});
