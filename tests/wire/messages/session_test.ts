import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as wire from "../../../lib/wire/mod.ts";
import {
  assertCloses,
  assertMessage,
  assertSame,
  bytes,
  D22,
  decode,
  framed,
  MAX_HEX,
  ODD_HEX,
  SAFE,
  SAFE_HEX,
  sized,
  toHex,
} from "../support.ts";

const setup = (hex: string) => decode(framed("af00", hex));
const option = (type: string) => (text: string) => setup(`${type} ${sized(toHex(Buffer.from(text)))}`);

Deno.test("each Setup Option has the draft's bytes, with no count before them", () => {
  assertMessage(
    framed("af00", `01 02 2f61 02 03 0300ab 00 02 0301 01 9000 01 03 683a31 01 40 01 02 c3a9 01 ${SAFE_HEX}`),
    {
      kind: "SETUP",
      path: "/a",
      tokens: [{ use: "value", type: 0, value: bytes("ab") }, { use: "value", type: 1, value: bytes("") }],
      maxTokenCache: 4096,
      authority: "h:1",
      maxFilterRanges: 64,
      implementation: "é",
      maxRequestUpdates: SAFE,
    },
  );
});

Deno.test("unknown Setup Options are ignored, even when they repeat", () => {
  assertSame(setup(`02 05 00 06 06 00 01 01 aa 00 00 ${ODD_HEX} 00`), {
    kind: "SETUP",
    maxRequestUpdates: 0,
  });
});

Deno.test("a known Setup Option that repeats, or a type beyond 2^64 - 1, is a violation", () => {
  assertCloses(setup, [
    "01 00 00 00",
    "04 00 00 00",
    "05 00 00 00",
    "06 01 00 01",
    "07 00 00 00",
    "08 00 00 00",
    `02 00 ${MAX_HEX} 00`,
  ]);
});

Deno.test("a PATH that is not a URI's path and query is MALFORMED_PATH", () => {
  for (const path of ["", "/", "//a/b:c@d", "?q", "/a%2Fb?jwt=x.y_z-~&u=/?"]) {
    assertSame(option("01")(path), { kind: "SETUP", path });
  }
  assertCloses(option("01"), ["a", "/a b", "/a#b", "/%2", "/%zz", "/é", "\ufeff/", "/a\n", "/?\0"], 0x9);
});

Deno.test("an AUTHORITY that is not a URI's authority is MALFORMED_AUTHORITY", () => {
  for (
    const authority of ["", "relay.example", "u:p@h%41:443", "192.0.2.1:", "[2001:db8::1]:4443", "[v1.a]"]
  ) {
    assertSame(option("05")(authority), { kind: "SETUP", authority });
  }
  assertCloses(option("05"), [
    "moqt://h",
    "h/",
    "h:x",
    "h h",
    "a@b@c",
    "::1",
    "[::1",
    "[1:2]",
    "[::1%1]",
    "h\n",
  ], 0x1a);
});

Deno.test("GOAWAY's URI has at most 8192 bytes in either direction", () => {
  const goAway = (uri: string) => ({ kind: "GOAWAY", uri, timeout: 0 } as const);
  assertMessage(`10 2003 a000 ${"61".repeat(8192)} 00`, goAway("a".repeat(8192)));
  assertCloses(decode, [`10 2004 a001 ${"61".repeat(8193)} 00`]);
  assert.throws(() => wire.encodeMessage(goAway("é".repeat(4097)), D22), RangeError);
});
