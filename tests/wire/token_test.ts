import { Buffer } from "node:buffer";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertCloses,
  assertMessage,
  assertParams,
  assertSame,
  bytes,
  decode,
  decodeParams,
  framed,
  KEY_VALUE_FORMATTING_ERROR,
  MAX,
  MAX_HEX,
  ODD,
  ODD_HEX,
  sized,
} from "./support.ts";

const TOKENS: [string, wire.Token][] = [
  [`00 ${MAX_HEX}`, { use: "delete", alias: MAX }],
  [`01 ${ODD_HEX} 8080 abcd`, { use: "register", alias: ODD, type: 128, value: bytes("abcd") }],
  ["02 40", { use: "alias", alias: 64 }],
  [`03 ${MAX_HEX} ab`, { use: "value", type: MAX, value: bytes("ab") }],
  ["03 00", { use: "value", type: 0, value: bytes("") }],
];

Deno.test("each form of token has the same bytes as a parameter and as a Setup Option", () => {
  for (const [hex, token] of TOKENS) {
    assertParams(`01 03 ${sized(hex)}`, { tokens: [token] });
    assertMessage(framed("af00", `03 ${sized(hex)}`), { kind: "SETUP", tokens: [token] });
  }
});

Deno.test("a token that cannot be decoded is a KEY_VALUE_FORMATTING_ERROR", () => {
  const tokens = ["", "04 00", MAX_HEX, "00", "00 01 00", "01 01", "02 80", "02 01 ab", "03"];
  assertCloses((hex) => decodeParams(`01 03 ${sized(hex)}`), tokens, KEY_VALUE_FORMATTING_ERROR);
  assertCloses((hex) => decode(framed("af00", `03 ${sized(hex)}`)), tokens, KEY_VALUE_FORMATTING_ERROR);
});

Deno.test("a token has bytes of its own, even when it is read from a Buffer", () => {
  const input = Buffer.from(bytes("03 00 ab"));
  const token = wire.decodeToken(input);
  input.fill(0);
  assertSame(token, { use: "value", type: 0, value: bytes("ab") });
});
