import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  bytes,
  MAX,
  MAX_HEX,
  ODD,
  ODD_HEX,
  SAFE,
  SAFE_HEX,
  WIDE,
  WIDE_HEX,
} from "./support.ts";

const read = (hex: string) => new wire.Reader(bytes(hex));

const VARINTS: [string, wire.Id][] = [
  ["00", 0],
  ["25", 37],
  ["3f", 63],
  ["40", 64],
  ["7f", 127],
  ["8080", 128],
  ["bbbd", 15293],
  ["bfff", 2 ** 14 - 1],
  ["c04000", 2 ** 14],
  ["dfffff", 2 ** 21 - 1],
  ["e0200000", 2 ** 21],
  ["ed7f3e7d", 226442877],
  ["efffffff", 2 ** 28 - 1],
  ["f010000000", 2 ** 28],
  ["f080000000", 2 ** 31],
  ["f100000000", 2 ** 32],
  ["f7ffffffff", 2 ** 35 - 1],
  ["f80800000000", 2 ** 35],
  ["faa1a0e403d8", 2893212287960],
  ["fbffffffffff", 2 ** 42 - 1],
  ["fc040000000000", 2 ** 42],
  ["fc8998abc66bc0", 151288809941952],
  ["fdffffffffffff", 2 ** 49 - 1],
  ["fe02000000000000", 2 ** 49],
  [SAFE_HEX, SAFE],
  [WIDE_HEX, WIDE],
  [ODD_HEX, ODD],
  ["fefa318fa8e3ca11", 70423237261249041n],
  ["feffffffffffffff", 2n ** 56n - 1n],
  ["ff0100000000000000", 2n ** 56n],
  ["ff8000000000000000", 2n ** 63n],
  [MAX_HEX, MAX],
];

Deno.test("varints have the draft's bytes on both sides of every length boundary and of 2^53", () => {
  for (const [hex, value] of VARINTS) {
    const reader = read(`${hex} ff`);
    assert.deepEqual([reader.varint(), reader.remaining], [value, 1]);
    assertBytes(new wire.Writer(0).varint(value).finish(), hex);
  }
});

Deno.test("a varint that is longer than it need be gives the same number", () => {
  for (
    const lead of [
      "80",
      "c000",
      "e00000",
      "f0000000",
      "f800000000",
      "fc0000000000",
      "fe000000000000",
      "ff00000000000000",
    ]
  ) {
    assert.equal(read(`${lead}25`).varint(), 37);
  }
});

Deno.test("a varint that is cut anywhere asks for more bytes", () => {
  for (const [hex] of VARINTS) {
    for (let end = 0; end < hex.length; end += 2) {
      assert.throws(() => read(hex.slice(0, end)).varint(), wire.Incomplete);
    }
  }
});

Deno.test("a namespace has from 0 to 32 fields of any bytes", () => {
  const rows: [string, string[]][] = [
    ["00", []],
    ["02 03 00ff80 01 61", ["\x00\xff\x80", "a"]],
    [`20 ${"0161".repeat(32)}`, Array(32).fill("a")],
    [`01 9000 ${"61".repeat(4096)}`, ["a".repeat(4096)]],
  ];
  for (const [hex, namespace] of rows) {
    assert.deepEqual(read(hex).namespace(), namespace);
    assertBytes(new wire.Writer().namespace(namespace).finish(), hex);
  }
});

Deno.test("an empty field, a 33rd field or a 4097th byte in a namespace is a violation", () => {
  assertCloses((hex) => read(hex).namespace(), [
    "02 0161 00",
    `21 ${"0161".repeat(33)}`,
    MAX_HEX,
    `02 9000 ${"61".repeat(4096)} 0161`,
  ]);
});

Deno.test("the track name counts towards the 4096 bytes of a Full Track Name", () => {
  const namespace = `01 8fff ${"61".repeat(4095)}`;
  assert.equal(read(`${namespace} 01 74`).fullName().name, "t");
  assertCloses((hex) => read(hex).fullName(), [`${namespace} 02 7474`, `00 9001 ${"74".repeat(4097)}`]);
});

Deno.test("a Reason Phrase has at most 1024 bytes", () => {
  assert.equal(read(`8400 ${"61".repeat(1024)}`).reason().length, 1024);
  assertCloses((hex) => read(hex).reason(), [`8401 ${"61".repeat(1025)}`, MAX_HEX]);
});

Deno.test("text keeps a leading byte order mark and survives bad UTF-8", () => {
  assert.equal(read("04 efbbbf 61").reason(), "\ufeffa");
  assert.equal(read("02 ff 61").reason(), "\ufffda");
});
