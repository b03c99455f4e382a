/** What the wire tests share. Bytes are hex with a space between fields, and no encoder makes them. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as wire from "../../lib/wire/mod.ts";

export const D22 = wire.draftOf("moqt-22")!;
export const D21 = wire.draftOf("moqt-21")!;
export const D20 = wire.draftOf("moqt-20")!;
export const D19 = wire.draftOf("moqt-19")!;
export const D18 = wire.draftOf("moqt-18")!;

/** 2^53 - 1, 2^53, 2^53 + 1 and 2^64 - 1, each with its varint. */
export const [SAFE, SAFE_HEX] = [9007199254740991, "fe1fffffffffffff"];
export const [WIDE, WIDE_HEX] = [9007199254740992n, "fe20000000000000"];
export const [ODD, ODD_HEX] = [9007199254740993n, "fe20000000000001"];
export const [MAX, MAX_HEX] = [18446744073709551615n, "ffffffffffffffffff"];

export const PROTOCOL_VIOLATION = 0x3;
export const KEY_VALUE_FORMATTING_ERROR = 0x6;

export function bytes(hex: string): Uint8Array {
  assert.match(hex, /^[0-9a-f ]*$/);
  assert.ok(hex.split(" ").every((field) => field.length % 2 === 0), `half a byte in ${hex}`);
  return new Uint8Array(Buffer.from(hex.replaceAll(" ", ""), "hex"));
}

export function toHex(value: Uint8Array): string {
  return Buffer.from(value).toString("hex");
}

export function assertBytes(actual: Uint8Array, hex: string): void {
  assert.equal(toHex(actual), toHex(bytes(hex)));
}

/** A control message: the type, a 16-bit length, the body. */
export function framed(type: string, body: string): string {
  return `${type} ${bytes(body).length.toString(16).padStart(4, "0")} ${body}`;
}

/** A value of under 128 bytes behind its length. */
export function sized(value: string): string {
  assert.ok(bytes(value).length < 128);
  return `${bytes(value).length.toString(16).padStart(2, "0")} ${value}`;
}

/** A value in a form that compares by content, since deep equality sees neither private fields nor getters. */
export function plain(value: unknown): unknown {
  if (value instanceof Uint8Array) return `0x${toHex(value)}`;
  if (value instanceof wire.Body) return plain([value.status, value.properties, value.payload]);
  if (value instanceof wire.TrackProperties) return plain(value.bytes);
  if (value instanceof wire.RequestError) {
    return plain([value.code, value.retry, value.message, value.redirect]);
  }
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return Object.fromEntries(fields.map(([key, field]) => [key, plain(field)]));
}

export function assertSame(actual: unknown, expected: unknown): void {
  assert.deepEqual(plain(actual), plain(expected));
}

/** Asserts that `read` ends the session with `code` for each of the inputs. */
export function assertCloses(
  read: (hex: string) => unknown,
  inputs: string[],
  code = PROTOCOL_VIOLATION,
): void {
  for (const hex of inputs) {
    assert.throws(() => read(hex), (error) => {
      assert.ok(error instanceof wire.SessionError, `${hex.slice(0, 80)} gave ${error}`);
      assert.equal(error.code, code, `${hex.slice(0, 80)} gave code ${error.code}: ${error.message}`);
      return true;
    }, `${hex.slice(0, 80)} was accepted`);
  }
}

/** Reads one message. A cut or overlong input fails the test, so that it cannot pass for a violation. */
export function decode(hex: string, draft = D22): wire.Message {
  const reader = new wire.Reader(bytes(hex));
  const message = wire.readMessage(reader, draft);
  assert.equal(reader.remaining, 0);
  return message;
}

export function assertMessage(hex: string, message: wire.Message, draft = D22): void {
  assertSame(decode(hex, draft), message);
  assertBytes(wire.encodeMessage(message, draft), hex);
}

/** Reads a count and parameters, as the end of a PUBLISH_STATE_NOTIFY and without regard to scope. */
export function decodeParams(hex: string, draft = D22): wire.Params {
  return (decode(framed("22", hex), draft) as wire.PublishStateNotify).params;
}

export function assertParams(hex: string, params: wire.Params, draft = D22): void {
  assertMessage(framed("22", hex), { kind: "PUBLISH_STATE_NOTIFY", params }, draft);
}

export function body(payload: string, properties = "", status = 0): wire.Body {
  return new wire.Body({ payload: bytes(payload), properties: bytes(properties), status });
}

export function at(group: wire.Id, object: wire.Id): wire.Location {
  return { group, object };
}

/** Parses what has come of one stream into `found`, and says whether it stopped inside an Object. */
export type Drain = (input: wire.Assembler, found: unknown[]) => boolean;

export function controlStream(draft = D22): Drain {
  return (input, found) => {
    for (let message; (message = input.take((reader) => wire.readMessage(reader, draft)));) {
      found.push(message);
    }
    return false;
  };
}

export function subgroupStream(limit = 1 << 20): Drain {
  let parser: wire.SubgroupParser | undefined;
  return (input, found) => {
    if (!parser) {
      const header = input.take((reader) => {
        const type = reader.number();
        if (!wire.isSubgroupType(type)) throw wire.violation("not a subgroup stream");
        return wire.readSubgroupHeader(reader, type);
      });
      if (!header) return false;
      found.push(header);
      parser = new wire.SubgroupParser(header, limit);
    }
    while (parser.parse(input, { begin() {}, object: (id, body) => found.push([id, body]) }));
    return parser.midObject;
  };
}

export function fetchStream(descending = false, limit = 1 << 20, format = D22.fetch): Drain {
  const parser = new wire.FetchParser(descending, limit, format);
  return (input, found) => {
    for (let item; (item = parser.parse(input));) found.push(item);
    return parser.midObject;
  };
}

/** Everything on a stream that comes in one piece and must end between items. */
export function parseAll(drain: Drain, hex: string): unknown[] {
  const [input, found] = [new wire.Assembler(), []];
  input.push(bytes(hex));
  assert.equal(drain(input, found), false);
  assert.equal(input.length, 0);
  return found;
}
