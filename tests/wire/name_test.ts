import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import { assertBytes } from "./support.ts";

Deno.test("the safe form of a name escapes every byte but letters, digits and the underscore", () => {
  assert.equal(wire.safeName({ namespace: ["cam.7", "a_B"], name: "hi-res" }), "cam.2e7-a_B--hi.2dres");
  assert.equal(wire.safe("\x00\n\xe9\xff"), ".00.0a.e9.ff");
});

Deno.test("a name that is given as text travels as UTF-8", () => {
  assertBytes(new wire.Writer().fullName({ namespace: [], name: wire.fromText("é") }).finish(), "00 02 c3a9");
  assert.equal(wire.toText("\xc3\xa9"), "é");
});

Deno.test("a prefix matches whole fields only", () => {
  const matches = [[], ["ab"], ["a"], ["ab", "c", "d"]].map((prefix) => wire.hasPrefix(["ab", "c"], prefix));
  assert.deepEqual(matches, [true, true, false, false]);
});
