import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";

const DRAFT = wire.draftOf("moqt-23");
const { ViolationCode, MAX_ID, RequestCode, RequestError } = wire;
const bytes = (hex) => Uint8Array.fromHex(hex.replaceAll(" ", ""));
const read = (hex) => wire.readMessage(new wire.Reader(bytes(hex)), DRAFT);
const track = { namespace: ["a"], name: "t" };
const A_T = "01 01 61  01 74";

const MESSAGES = {
  "PAUSED is the opposite of FORWARD": [`03 09  00 ${A_T}  01 11 01`, {
    kind: "SUBSCRIBE",
    id: 0,
    track,
    params: { forward: false },
  }],
  "a fill has a count and no length, and its own run of types": [
    `03 0e  00 ${A_T}  02  23 01 21 01 01  0f 07`,
    {
      kind: "SUBSCRIBE",
      id: 0,
      track,
      params: { fill: { filter: { kind: "relative", groups: 1 } }, newGroup: 7 },
    },
  ],
  "PUBLISH names the SUBSCRIBE_TRACKS that it answers": [
    `1d 0a  01 ${A_T}  05  01 36 04`,
    {
      kind: "PUBLISH",
      id: 1,
      track,
      alias: 5,
      params: { offerId: 4 },
      properties: wire.TrackProperties.NONE,
    },
  ],
  "NAMESPACE has a count of parameters": ["08 04  01 01 62  00", { kind: "NAMESPACE", suffix: ["b"] }],
  "a Length above 127 takes two bytes": [`10 80 cb  80 c8 ${"61".repeat(200)}  00`, {
    kind: "GOAWAY",
    uri: "a".repeat(200),
    timeout: 0,
  }],
  "a Redirect is an Error Detail": [
    `05 0b  34 00 00  01 06 00 ${A_T}`,
    {
      kind: "REQUEST_ERROR",
      error: new RequestError(RequestCode.REDIRECT, "", { redirect: { uri: "", track } }),
    },
  ],
};
for (const [name, [hex, message]] of Object.entries(MESSAGES)) {
  Deno.test(`in draft 23 ${name}`, () => {
    assert.deepEqual(read(hex), message);
    assert.equal(wire.encodeMessage(message, DRAFT).toHex(), bytes(hex).toHex());
  });
}

Deno.test("in draft 23 unknown Error Details are ignored", () => {
  assert.equal(read("05 07  33 00 00  02 c0 40 00").error.code, 0x33);
});

const FAULTS = [
  ["FETCH_OK", "18 04 00 00 00 00", ViolationCode.UNEXPECTED_MESSAGE],
  ["FORWARD", `03 09  00 ${A_T}  01 10 01`, ViolationCode.INVALID_PARAMETER],
  ["PAUSED 2", `03 09  00 ${A_T}  01 11 02`, ViolationCode.INVALID_PARAMETER],
  ["a Length of 65,536", "03 c1 00 00", ViolationCode.FIELD_LENGTH_EXCEEDED],
  ["a body that is too long", `03 08  00 ${A_T}  00 00`, ViolationCode.MALFORMED_MESSAGE],
  ["an empty namespace field", "06 04  00 01 00 00", ViolationCode.INVALID_TRACK_NAMESPACE],
  ["an empty Track Name", "03 06  00 01 01 61 00  00", wire.SessionCode.PROTOCOL_VIOLATION],
  ["REDIRECT with no detail", "05 03  34 00 00", ViolationCode.MALFORMED_MESSAGE],
  ["a default priority of 256", "04 05  00 00  0e 81 00", ViolationCode.MALFORMED_KEY_VALUE],
];
Deno.test("in draft 23 each kind of violation has its own code", () => {
  for (const [what, hex, precise] of FAULTS) assert.throws(() => read(hex), { precise }, what);
});

const object = (group, object) => ({
  group,
  object,
  subgroup: 0,
  priority: 9,
  body: new wire.Body({ payload: bytes("aa") }),
});
const STREAMS = {
  "ascending": [false, [
    ["1c 05 03 09 01 aa", object(5, 3)],
    ["00 01 aa", object(5, 4)],
    ["04 00 01 aa", object(5, 6)],
    ["81 0c 00 02", { group: 5, object: 9, cause: "unknown" }],
    ["00 01 aa", object(5, 10)],
    ["80 80", { group: 5, object: 10, ends: "group" }],
    ["82 0c 02 ff ffffffffffffffff", { group: 7, object: MAX_ID, cause: "timed-out" }],
    ["0c 00 00 01 aa", object(8, 0)],
    ["80 81", { group: 8, object: 0, ends: "track" }],
  ]],
  "descending": [true, [
    ["80 8c ff ffffffffffffffff 04", { group: MAX_ID, object: 4, cause: "absent" }],
    ["81 0c 03 01", { group: MAX_ID - 3n, object: 1, cause: "unknown" }],
    ["1c 00 02 09 01 aa", object(MAX_ID - 4n, 2)],
  ]],
};
for (const [order, [descending, items]] of Object.entries(STREAMS)) {
  Deno.test(`in draft 23 a fetch stream in ${order} order has deltas throughout`, () => {
    const [encoder, parser] = [
      new wire.FetchEncoder(descending, DRAFT.fetch),
      new wire.FetchParser(descending, 100, DRAFT.fetch),
    ];
    const input = new wire.Assembler();
    for (const [hex, item] of items) {
      const writer = new wire.Writer();
      encoder.write(writer, item);
      assert.equal(writer.finish().toHex(), bytes(hex).toHex());
      input.push(bytes(hex));
      assert.deepEqual([parser.parse(input), input.length], [item, 0]);
    }
  });
}
