import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import {
  assertBytes,
  assertCloses,
  assertMessage,
  assertSame,
  at,
  body,
  bytes,
  D18,
  D19,
  decode,
  fetchStream,
  framed,
  MAX,
  MAX_HEX,
  ODD,
  ODD_HEX,
  parseAll,
  sized,
  WIDE,
  WIDE_HEX,
} from "./support.ts";

const [track, TRACK_HEX] = [{ namespace: ["a"], name: "t" }, "01 0161 0174"];
const NO_TRACK = { namespace: [], name: "" };
const properties = wire.TrackProperties.NONE;
const subscribe = (params) => ({ kind: "SUBSCRIBE", id: 0, track, params });
const subscribeHex = (params) => framed("03", `00 ${TRACK_HEX} ${params}`);
const absolute = (start, end?) => ({ kind: "absolute", start, end });

for (const draft of [D18, D19]) {
  const test = (name, fn) => Deno.test(`at draft ${draft.number} ${name}`, fn);
  const read = (hex) => decode(hex, draft);

  test("a filter is a type and its fields inside a length", () => {
    const cases = [
      ["01", { kind: "relative", groups: 0 }],
      ["02", { kind: "next" }],
      ["03 00 00", absolute(at(0, 0))],
      [`03 ${ODD_HEX} ${MAX_HEX}`, absolute(at(ODD, MAX))],
      [`04 ${WIDE_HEX} 8080 01`, absolute(at(WIDE, 128), at(ODD, MAX))],
    ];
    for (const [hex, filter] of cases) {
      assertMessage(subscribeHex(`01 21 ${sized(hex)}`), subscribe({ filter }), draft);
    }
    assertBytes(
      wire.encodeMessage(subscribe({ filter: { kind: "none" } }), draft),
      subscribeHex("01 21 03 030000"),
    );
    assertCloses(
      read,
      ["", "00", "05", "02 00", "03 01", `04 ${MAX_HEX} 00 01`].map((hex) =>
        subscribeHex(`01 21 ${sized(hex)}`)
      ),
    );
  });

  test("what the draft cannot say is refused, and not said some other way", () => {
    const back = { kind: "relative", groups: 1 };
    const messages = [
      subscribe({ filter: back }),
      subscribe({ filter: absolute(at(1, 0), at(1, 5)) }),
      { kind: "FETCH", id: 0, track, params: { filter: back } },
      { kind: "FETCH", id: 2, track, joins: 0, params: { filter: absolute(at(1, 1)) } },
      { kind: "PUBLISH_STATE_NOTIFY", params: {} },
    ];
    for (const message of messages) assert.throws(() => wire.encodeMessage(message, draft), RangeError);
  });

  test("later parameters and messages are neither written nor read", () => {
    assertBytes(
      wire.encodeMessage(subscribe({ fill: {}, includeProperties: false }), draft),
      subscribeHex("00"),
    );
    assertCloses(read, [subscribeHex("01 23 01 00"), subscribeHex("01 35 00"), framed("22", "00")]);
  });

  test("a FETCH and its OK end one past the last Object, or at 0 for the whole Group", () => {
    const cases = [
      [`${ODD_HEX} ${ODD_HEX}`, at(ODD, WIDE)],
      [`${ODD_HEX} 01`, at(ODD, 0)],
      [`${ODD_HEX} 00`, at(ODD, MAX)],
      [`${ODD_HEX} ${MAX_HEX}`, at(ODD, MAX - 1n)],
      [`${MAX_HEX} 00`, undefined],
    ];
    for (const [hex, end] of cases) {
      const params = { descending: true, filter: absolute(at(WIDE, 128), end) };
      assertMessage(framed("16", `02 01 ${TRACK_HEX} ${WIDE_HEX} 8080 ${hex} 01 22 02`), {
        kind: "FETCH",
        id: 2,
        track,
        params,
      }, draft);
      const ok = { kind: "FETCH_OK", endOfTrack: true, end: end ?? wire.LAST, params: {}, properties };
      assertMessage(framed("18", `01 ${hex} 00`), ok, draft);
    }
  });

  test("a Joining FETCH names a subscription, and a Group or a number of Groups", () => {
    const cases = [
      [`02 ${WIDE_HEX} 00`, { kind: "relative", groups: 1 }],
      [`02 ${WIDE_HEX} ${MAX_HEX}`, { kind: "relative", groups: MAX + 1n }],
      [`03 ${WIDE_HEX} ${ODD_HEX}`, absolute(at(ODD, 0))],
    ];
    for (const [hex, filter] of cases) {
      assertMessage(framed("16", `04 ${hex} 00`), {
        kind: "FETCH",
        id: 4,
        track: NO_TRACK,
        joins: WIDE,
        params: { filter },
      }, draft);
    }
    assertCloses(
      read,
      ["04 00 00 00 00", "04 04 00 00 00", "04 02 00 00 01 21 01 02"].map((hex) => framed("16", hex)),
    );
  });

  test("a publisher that has not counted its streams says 2^62 - 1", () => {
    assertMessage(framed("0b", "03 ff3fffffffffffffff 00"), {
      kind: "PUBLISH_DONE",
      code: 3,
      streams: MAX,
      reason: "",
    }, draft);
  });

  const object = { ...at(ODD, 6), subgroup: 0, priority: 9, body: body("aa") };
  const unknown = { ...at(ODD, 5), cause: "unknown" };

  test("an End of Range is written with a length of 0, and one that timed out as unknown", () => {
    const [encoder, writer] = [new wire.FetchEncoder(false, draft.fetch), new wire.Writer()];
    for (const item of [{ ...unknown, cause: "timed-out" }, object]) encoder.write(writer, item);
    assertBytes(writer.finish(), `810c ${ODD_HEX} 05 00  10 09 01aa`);
  });

  test("an End of Range is read with or without a length, however the stream is sliced", () => {
    const open = () => fetchStream(false, 100, draft.fetch);
    for (const length of ["00", ""]) {
      const hex = `810c ${ODD_HEX} 05 ${length} 10 09 01aa  808c ${ODD_HEX} 08 ${length}`;
      const items = [unknown, object, { ...at(ODD, 8), cause: "absent" }];
      assertSame(parseAll(open(), hex), items);
      const [drain, input, found] = [open(), new wire.Assembler(), []];
      for (const byte of bytes(hex)) {
        input.push(Uint8Array.of(byte));
        drain(input, found);
      }
      assertSame([found, input.length], [items, 0]);
    }
    assertCloses((hex) => parseAll(open(), hex), ["820c 01 01 00"]);
  });
}

Deno.test("only draft 18's GOAWAY has a Request ID", () => {
  const goAway = { kind: "GOAWAY", uri: "", timeout: 200 };
  const withId = framed("10", `00 80c8 ${WIDE_HEX}`);
  assertMessage(withId, { ...goAway, unprocessed: WIDE }, D18);
  assertMessage(framed("10", "00 80c8"), goAway, D18);
  assertBytes(wire.encodeMessage({ ...goAway, unprocessed: WIDE }, D19), framed("10", "00 80c8"));
  assertCloses((hex) => decode(hex, D19), [withId]);
});

Deno.test("Range Filters and the limits in SETUP come with draft 19", () => {
  const [setup, setupHex] = [
    { kind: "SETUP", maxFilterRanges: 4, maxRequestUpdates: 5 },
    framed("af00", "06 04 02 05"),
  ];
  assertMessage(setupHex, setup, D19);
  assertSame(decode(setupHex, D18), { kind: "SETUP" });
  assertBytes(wire.encodeMessage(setup, D18), framed("af00", ""));
  const filtered = subscribeHex("01 26 03 00 03 02");
  assertBytes(wire.encodeMessage(decode(filtered, D19), D19), filtered);
  assertBytes(wire.encodeMessage(decode(filtered, D19), D18), subscribeHex("00"));
  assertCloses((hex) => decode(hex, D18), [filtered]);
});
