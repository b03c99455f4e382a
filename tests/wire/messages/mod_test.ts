import assert from "node:assert/strict";
import * as wire from "../../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  assertMessage,
  assertSame,
  at,
  bytes,
  D22,
  decode,
  framed,
  MAX,
  MAX_HEX,
  ODD,
  ODD_HEX,
  SAFE,
  SAFE_HEX,
  toHex,
  WIDE,
  WIDE_HEX,
} from "../support.ts";

const TRACK = "02 0161 026263 01 74";
const track = { namespace: ["a", "bc"], name: "t" };
const properties = new wire.TrackProperties(bytes("0e 07"));
const { NONE } = wire.TrackProperties;
const redirect = { uri: "m:", track };

/** A type, a body and the message. Those that end in Track Properties have none here. */
const ROWS: [string, string, wire.Message][] = [
  ["af00", "", { kind: "SETUP" }],
  ["10", "00 00", { kind: "GOAWAY", uri: "", timeout: 0 }],
  ["10", "02 6d3a 9388", { kind: "GOAWAY", uri: "m:", timeout: 5000 }],
  ["07", "01 08 05", { kind: "REQUEST_OK", params: { expires: 5 }, properties: NONE }],
  ["05", "10 83e9 02 c3a9", {
    kind: "REQUEST_ERROR",
    error: new wire.RequestError(0x10, "é", { retry: 1001 }),
  }],
  ["05", `34 00 00 02 6d3a ${TRACK}`, {
    kind: "REQUEST_ERROR",
    error: new wire.RequestError(0x34, "", { redirect }),
  }],
  ["02", `${ODD_HEX} 01 10 00`, { kind: "REQUEST_UPDATE", id: ODD, params: { forward: false } }],
  ["03", `${MAX_HEX} ${TRACK} 01 20 80`, { kind: "SUBSCRIBE", id: MAX, track, params: { priority: 128 } }],
  ["03", "00 00 00 00", { kind: "SUBSCRIBE", id: 0, track: { namespace: [], name: "" }, params: {} }],
  ["04", `${MAX_HEX} 01 09 8080 40`, {
    kind: "SUBSCRIBE_OK",
    alias: MAX,
    params: { largest: at(128, 64) },
    properties: NONE,
  }],
  ["1d", `${SAFE_HEX} ${TRACK} ${WIDE_HEX} 00`, {
    kind: "PUBLISH",
    id: SAFE,
    track,
    alias: WIDE,
    params: {},
    properties: NONE,
  }],
  ["0b", `02 ${MAX_HEX} 02 6f6b`, { kind: "PUBLISH_DONE", code: 2, streams: MAX, reason: "ok" }],
  ["22", "01 10 01", { kind: "PUBLISH_STATE_NOTIFY", params: { forward: true } }],
  ["16", `${ODD_HEX} ${TRACK} 01 22 02`, { kind: "FETCH", id: ODD, track, params: { descending: true } }],
  ["18", `01 ${ODD_HEX} ${MAX_HEX} 00`, {
    kind: "FETCH_OK",
    endOfTrack: true,
    end: at(ODD, MAX),
    params: {},
    properties: NONE,
  }],
  ["18", "00 05 00 00", { kind: "FETCH_OK", endOfTrack: false, end: at(5, 0), params: {}, properties: NONE }],
  ["0d", `8080 ${TRACK} 01 35 00`, {
    kind: "TRACK_STATUS",
    id: 128,
    track,
    params: { includeProperties: false },
  }],
  ["06", `${MAX_HEX} 01 0161 00`, { kind: "PUBLISH_NAMESPACE", id: MAX, prefix: ["a"], params: {} }],
  ["50", "40 00 00", { kind: "SUBSCRIBE_NAMESPACE", id: 64, prefix: [], params: {} }],
  ["51", "7f 01 0161 01 10 00", {
    kind: "SUBSCRIBE_TRACKS",
    id: 127,
    prefix: ["a"],
    params: { forward: false },
  }],
  ["08", "01 026263", { kind: "NAMESPACE", suffix: ["bc"] }],
  ["0e", "00", { kind: "NAMESPACE_DONE", suffix: [] }],
  ["0f", TRACK, { kind: "PUBLISH_SKIPPED", track }],
];

Deno.test("every control message has the draft's bytes", () => {
  assert.deepEqual(new Set(ROWS.map(([, , { kind }]) => kind)), new Set(Object.keys(wire.MESSAGES)));
  for (const draft of [20, 21, 22].map((number) => wire.draftOf(`moqt-${number}`))) {
    for (const [type, hex, message] of ROWS) {
      assertMessage(framed(type, hex), message, draft);
      if ("properties" in message) {
        assertMessage(framed(type, `${hex} 0e 07`), { ...message, properties }, draft);
      }
    }
  }
});

Deno.test("a length that is more or less than the body needs is a violation", () => {
  for (const [type, hex] of ROWS) {
    const whole = toHex(bytes(hex));
    const cuts = Array.from({ length: whole.length / 2 }, (_, length) => whole.slice(0, length * 2));
    assertCloses(decode, [...cuts, `${hex} 78`].map((wrong) => framed(type, wrong)));
  }
});

Deno.test("a reserved or unknown message type is a violation before its body comes", () => {
  assertCloses(decode, ["00", "01", "1e", "20", "21", "40", "41", "af01", "f100000003", MAX_HEX]);
});

Deno.test("a message type need not have its shortest form", () => {
  assertSame(decode("8008 0001 00"), { kind: "NAMESPACE", suffix: [] });
});

Deno.test("a body may have 65535 bytes and no more", () => {
  const setup = (length: number) => ({ kind: "SETUP", implementation: "a".repeat(length) } as const);
  assertMessage(`af00 ffff 07 c0fffb ${"61".repeat(65531)}`, setup(65531));
  assert.throws(() => wire.encodeMessage(setup(65532), D22), RangeError);
});

Deno.test("an overlong Reason Phrase or an End Of Track over 1 is a violation", () => {
  const reason = `8401 ${"61".repeat(1025)}`;
  assertCloses(decode, [
    framed("05", `00 00 ${reason}`),
    framed("0b", `00 00 ${reason}`),
    "18 0004 02 00 00 00",
  ]);
});

Deno.test("a Redirect goes with the code REDIRECT and with no other", () => {
  const encode = (error: wire.RequestError) => wire.encodeMessage({ kind: "REQUEST_ERROR", error }, D22);
  assertCloses(decode, ["05 0003 34 00 00", framed("05", `10 00 00 00 ${TRACK}`)]);
  assertBytes(encode(new wire.RequestError(0x10, "", { redirect })), "05 0003 10 00 00");
  assert.throws(() => encode(new wire.RequestError(0x34, "")), RangeError);
});
