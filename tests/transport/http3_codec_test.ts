import assert from "node:assert/strict";
import * as fc from "fast-check";
import { ClosedError } from "../../lib/transport/mod.ts";
import { encodeClose, readClose } from "../../lib/transport/webtransport/capsules.ts";
import { Http3Error, streamErrorFor } from "../../lib/transport/webtransport/codes.ts";
import { peekVarint, varints } from "../../lib/transport/varints.ts";
import { FrameReader } from "../../lib/transport/webtransport/frames.ts";
import { decodeHuffman } from "../../lib/transport/webtransport/huffman.ts";
import { decodeFields, encodeFields } from "../../lib/transport/webtransport/qpack.ts";
import { hex, utf8 } from "./loopback.ts";

const decode = (text) => Object.fromEntries(decodeFields(hex(text)));

function sliced(bytes, size) {
  let offset = 0;
  return new FrameReader({
    read: () => Promise.resolve(offset < bytes.length ? bytes.slice(offset, offset += size) : null),
  });
}

Deno.test("Variable-length integers match RFC 9000, appendix A.1", () => {
  for (const [text, value] of [["25", 37], ["7bbd", 15293], ["9d7f3e7d", 494878333]]) {
    assert.deepEqual(varints(value), hex(text));
    assert.deepEqual(peekVarint(hex(text)), { value, size: text.length / 2 });
  }
  assert.deepEqual(peekVarint(hex("4025")), { value: 37, size: 2 });
  assert.deepEqual(varints(0xc671706a), hex("c0000000c671706a"));
  assert.equal(peekVarint(hex("9d7f3e")), undefined);
});

Deno.test("Huffman strings match RFC 7541, appendix C", () => {
  const examples = {
    "www.example.com": "f1e3 c2e5 f23a 6ba0 ab90 f4ff",
    "no-cache": "a8eb 1064 9cbf",
    "302": "6402",
    "Mon, 21 Oct 2013 20:13:21 GMT": "d07a be94 1054 d444 a820 0595 040b 8166 e082 a62d 1bff",
    "foo=ASDJKHQKBZXOQWEOPIUAXQWEOIU; max-age=3600; version=1": `94e7 821d d7f2 e6c7 b335 dfdf cd5b 3960
      d5af 2708 7f36 72c1 ab27 0fb5 291f 9587 3160 65c0 03ed 4ee5 b106 3d50 07`,
  };
  for (const [text, code] of Object.entries(examples)) assert.deepEqual(decodeHuffman(hex(code)), utf8(text));
});

Deno.test("The longest Huffman codes decode, and bad padding or the end symbol does not", () => {
  assert.deepEqual(decodeHuffman(hex("fffffff3")), Uint8Array.of(10));
  assert.deepEqual(decodeHuffman(hex("fffffbbf")), Uint8Array.of(255));
  for (const bad of ["00", "6402ff", "ffffffff"]) assert.equal(decodeHuffman(hex(bad)), undefined);
});

Deno.test("A field section matches RFC 9204, appendix B.1", () => {
  assert.deepEqual(decode("0000 510b 2f69 6e64 6578 2e68 746d 6c"), { ":path": "/index.html" });
});

Deno.test("Field lines may be indexed, name an entry or be literal", () => {
  assert.deepEqual(
    decode("0000 cf d7 ff23 5f4b8cf1e3c2e5f23a6ba0ab90f4ff 2f0125a849e95ba97d7f0161 2178 0162 3178 0163"),
    {
      ":method": "CONNECT",
      ":scheme": "https",
      "x-frame-options": "sameorigin",
      "origin": "www.example.com",
      "custom-key": "a",
      "x": "b, c",
    },
  );
});

Deno.test("Fields are encoded as literals, with lengths that spill over their prefix", () => {
  assert.deepEqual(encodeFields({ ":status": "200" }), hex("0000 2700 3a737461747573 03 323030"));
  assert.deepEqual(encodeFields({ a: "x".repeat(1337) }).subarray(0, 7), hex("0000 2161 7fba09"));
});

Deno.test("Dynamic references, cut sections and sections that expand too far are errors", () => {
  for (const bad of ["", "0381 10 11", "0000 80", "0000 10", "0000 4000", "0000 ff24", "0000 5105 2f"]) {
    assert.throws(() => decode(bad), { code: 0x200 }, bad);
  }
  assert.throws(() => decode(`0000${"ff16".repeat(200)}`), { code: 0x107 });
});

Deno.test("Random bytes decode or give an HTTP/3 error", async () => {
  await fc.assert(
    fc.property(fc.uint8Array({ maxLength: 40 }), (bytes) => {
      try {
        decodeFields(Uint8Array.of(0, 0, ...bytes));
      } catch (error) {
        assert.ok(error instanceof Http3Error);
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
});

Deno.test("A close capsule is found across DATA frames, past grease, however it is sliced", async () => {
  const bytes = hex("2102ffff 0006 1702aaaa6843 0000 0007 0600000102 6f6b");
  for (let size = 1; size <= bytes.length; size++) {
    assert.deepEqual(await readClose(sliced(bytes, size)), { code: 0x102, reason: "ok" });
  }
  assert.deepEqual(await readClose(sliced(hex(""), 1)), { code: 0, reason: "" });
  for (const bad of ["0005 6843", "0004 68430100", "0004 68434405"]) {
    await assert.rejects(readClose(sliced(hex(bad), 9)), Http3Error);
  }
});

Deno.test("A close reason is cut to 1024 bytes between characters", async () => {
  assert.deepEqual(encodeClose(3, "no"), hex("0009 6843 06 00000003 6e6f"));
  assert.equal((await readClose(sliced(encodeClose(0, "€".repeat(400)), 99))).reason, "€".repeat(341));
});

Deno.test("HTTP/3 stream error codes map to the application's", () => {
  const codes = [0x52e4a40fa8db, 0x52e4a40fa8f8, 0x52e4a40fa8fa, 0x52e5ac983162, 0x10c];
  assert.deepEqual(codes.map((code) => streamErrorFor(code).code), [0, 29, 30, 0xffffffff, 0]);
  assert.ok(streamErrorFor(0x170d7b68) instanceof ClosedError);
});
