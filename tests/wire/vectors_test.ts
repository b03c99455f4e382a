import assert from "node:assert/strict";
import * as wire from "../../lib/wire/mod.ts";
import { testWithVectors } from "../support/vectors.ts";
import {
  assertBytes,
  assertCloses,
  assertMessage,
  assertSame,
  at,
  body,
  bytes,
  D19,
  parseAll,
  subgroupStream,
  toHex,
} from "./support.ts";

const track = { namespace: ["a"], name: "t" };

const MEANINGS: wire.Message[] = [
  { kind: "SETUP", implementation: "ShakaPlayer/v5.3.8" },
  {
    kind: "SUBSCRIBE",
    id: 0,
    track,
    params: {
      forward: true,
      priority: 0,
      filter: { kind: "next" },
      fill: { filter: { kind: "relative", groups: 1 } },
    },
  },
  { kind: "FETCH", id: 2, track, params: { filter: { kind: "absolute", start: at(0, 0), end: at(0, 0) } } },
];

testWithVectors<{ vectors: { hex: string }[] }>(
  "draft22-shaka.json",
  "Shaka Player's draft 22 messages are read, and written byte for byte",
  ({ vectors }) => MEANINGS.forEach((message, index) => assertMessage(vectors[index]!.hex, message)),
);

const idOf = (decimal) => wire.toId(BigInt(decimal));
const readerOf = (hex) => new wire.Reader(bytes(hex));

testWithVectors("draft19.json", "the draft 19 vectors' integers are read and written", ({ varint, kvp }) => {
  for (const { op, hex, value, pad_len } of [...varint, ...kvp.filter(({ op }) => op === "decode_varint")]) {
    if (op === "reject") assert.throws(() => readerOf(hex).varint(), wire.Incomplete);
    else assert.equal(wire.readWhole(bytes(hex), hex, (reader) => reader.varint()), idOf(value));
    if (op === "encode" && !pad_len) assertBytes(new wire.Writer().varint(idOf(value)).finish(), hex);
  }
});

testWithVectors(
  "draft19.json",
  "the draft 19 vectors' Key-Value-Pairs are read, written or refused",
  ({ kvp }) => {
    for (const { op, hex, pairs, start_type } of kvp.filter(({ op }) => op !== "decode_varint")) {
      if (op === "reject") {
        // A vector that starts from another type needs a pair of that type before it.
        const before = start_type === "0" ? [] : [{ type: idOf(start_type), value: wire.EMPTY }];
        assertCloses((hex) => wire.decodePairs(bytes(toHex(wire.encodePairs(before)) + hex)), [hex]);
        continue;
      }
      const meaning = pairs.map(({ type, num, raw_hex }) => ({
        type: idOf(type),
        value: num ? idOf(num) : bytes(raw_hex),
      }));
      assertSame(wire.decodePairs(bytes(hex)), meaning);
      if (op === "encode") assertBytes(wire.encodePairs(meaning), hex);
    }
  },
);

testWithVectors(
  "draft19.json",
  "the draft 19 vectors' messages are read, and written byte for byte",
  ({ ctl }) => {
    const track = { namespace: ["chat", "room1"], name: "alice" };
    const bare = { params: {}, properties: wire.TrackProperties.NONE };
    const meanings = {
      setup_impl: { kind: "SETUP", implementation: "wired/0" },
      subscribe_basic: { kind: "SUBSCRIBE", id: 0, track, params: {} },
      subscribe_ok_basic: { kind: "SUBSCRIBE_OK", alias: 1, ...bare },
      publish_basic: { kind: "PUBLISH", id: 0, track, alias: 1, ...bare },
      request_ok_basic: { kind: "REQUEST_OK", ...bare },
      request_error_not_supported: {
        kind: "REQUEST_ERROR",
        error: new wire.RequestError(3, "not supported"),
      },
      publish_done_track_ended: { kind: "PUBLISH_DONE", code: 2, streams: 2, reason: "" },
      goaway_empty: { kind: "GOAWAY", uri: "", timeout: 0 },
    };
    for (const { name, hex } of ctl) assertMessage(hex, meanings[name], D19);
  },
);

testWithVectors("draft19.json", "the draft 19 vectors' subgroup streams and types are read", ({ data }) => {
  const ofKind = (wanted) => data.filter(({ kind }) => kind === wanted);
  const flagsOf = (
    header,
  ) => [header.hasProperties, header.endsGroup, header.first, header.priority === undefined];
  const flagsIn = (
    fields,
  ) => [fields.properties, fields.end_of_group, fields.first_object, fields.default_priority];
  for (const { hex, header, objects } of ofKind("subgroup_stream")) {
    const [read, ...rest] = parseAll(subgroupStream(), hex);
    assert.deepEqual(flagsOf(read), flagsIn(header));
    assert.deepEqual(
      [read.alias, read.group, read.subgroup],
      [header.track_alias, header.group_id, header.subgroup_id].map(idOf),
    );
    assertSame(
      rest,
      objects.map((
        each,
      ) => [idOf(each.object_id), body(each.payload_hex, "", Number(each.object_status ?? 0))]),
    );
  }
  for (const { type, op, fields } of ofKind("subgroup_type")) {
    const hex = `${type.slice(2).padStart(2, "0")} 01 02 03 04`;
    if (op === "reject") assertCloses((hex) => parseAll(subgroupStream(), hex), [hex]);
    else {assert.deepEqual(
        flagsOf(wire.readSubgroupHeader(readerOf("01 02 03 04"), Number(type))),
        flagsIn(fields),
      );}
  }
  for (const { hex, classify } of ofKind("stream_type")) {
    const type = readerOf(hex).number();
    assert.deepEqual(
      [type === wire.MESSAGES.SETUP.type, type === wire.FETCH_HEADER, wire.isSubgroupType(type)],
      ["control", "fetch", "subgroup"].map((each) => each === classify),
    );
  }
});

testWithVectors("draft19.json", "the draft 19 vectors' names are read or refused", ({ name }) => {
  for (const { kind, op, hex, namespace_fields: namespace, track_name } of name) {
    const read = (hex) =>
      wire.readWhole(bytes(hex), kind, (r) => kind === "namespace" ? r.namespace() : r.fullName());
    if (op === "reject") assertCloses(read, [hex]);
    else assert.deepEqual(read(hex), kind === "namespace" ? namespace : { namespace, name: track_name });
  }
});
