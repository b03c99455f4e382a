/** QPACK field sections (RFC 9204) without a dynamic table, which our SETTINGS do not offer. */

import { DEFAULT_LIMITS } from "../../limits.ts";
import { ErrorCode, Http3Error } from "./codes.ts";
import { concat } from "../varints.ts";
import { decodeHuffman } from "./huffman.ts";
import { STATIC_TABLE } from "./static_table.ts";

/** Header fields by name. The values of a repeated name are joined with commas. */
export type Fields = Map<string, string>;

/** What each field counts beyond its name and value (RFC 9114, section 4.2.2). */
const FIELD_OVERHEAD = 32;

/** Encodes every field as a literal: a connection carries one section, so compression would gain nothing. */
export function encodeFields(fields: Record<string, string>): Uint8Array {
  const parts: Uint8Array[] = [Uint8Array.of(0, 0)];
  for (const [name, value] of Object.entries(fields)) {
    parts.push(literal(name, 3, 0x20), literal(value, 7, 0));
  }
  return concat(...parts);
}

function literal(text: string, prefixBits: number, flags: number): Uint8Array {
  const bytes = new TextEncoder().encode(text);
  const full = (1 << prefixBits) - 1;
  const head = [flags | Math.min(bytes.length, full)];
  if (bytes.length >= full) {
    let rest = bytes.length - full;
    for (; rest >= 0x80; rest >>= 7) head.push(0x80 | rest & 0x7f);
    head.push(rest);
  }
  return concat(Uint8Array.from(head), bytes);
}

/** Decodes the payload of a HEADERS frame. Throws {@linkcode Http3Error}. */
export function decodeFields(bytes: Uint8Array, limit: number = DEFAULT_LIMITS.headerSize): Fields {
  const section = new Section(bytes);
  if (section.integer(8) !== 0) malformed("it needs a dynamic table");
  section.integer(7); // The Base, which only dynamic references use.
  const fields: Fields = new Map();
  let size = 0;
  while (!section.done) {
    const [name, value] = section.field();
    size += name.length + value.length + FIELD_OVERHEAD;
    if (size > limit) throw new Http3Error(ErrorCode.excessiveLoad, "the headers are too large");
    // Cookies are joined as RFC 9114 says in section 4.2.1.
    fields.set(
      name,
      fields.has(name) ? `${fields.get(name)}${name === "cookie" ? ";" : ","} ${value}` : value,
    );
  }
  return fields;
}

class Section {
  readonly #bytes: Uint8Array;
  #offset = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  get done(): boolean {
    return this.#offset === this.#bytes.length;
  }

  /** One field line (section 4.5). */
  field(): readonly [string, string] {
    const first = this.#peek();
    if ((first & 0b1100_0000) === 0b1100_0000) return this.#entry(6);
    if ((first & 0b1101_0000) === 0b0101_0000) return [this.#entry(4)[0], this.#string(7)];
    if ((first & 0b1110_0000) === 0b0010_0000) return [this.#string(3), this.#string(7)];
    return malformed("it refers to a dynamic table");
  }

  integer(prefixBits: number): number {
    const full = (1 << prefixBits) - 1;
    let value = this.#byte() & full;
    if (value < full) return value;
    for (let shift = 0; shift < 63; shift += 7) {
      const byte = this.#byte();
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
    return malformed("an integer is too long");
  }

  #entry(prefixBits: number): readonly [string, string] {
    return STATIC_TABLE[this.integer(prefixBits)] ?? malformed("an index is past the static table");
  }

  #string(prefixBits: number): string {
    const huffman = this.#peek() & 1 << prefixBits;
    const length = this.integer(prefixBits);
    if (length > this.#bytes.length - this.#offset) malformed("it ends inside a string");
    const raw = this.#bytes.subarray(this.#offset, this.#offset += length);
    return new TextDecoder().decode(huffman ? decodeHuffman(raw) ?? malformed("bad Huffman code") : raw);
  }

  #peek(): number {
    return this.#bytes[this.#offset] ?? malformed("it ends inside a field");
  }

  #byte(): number {
    const byte = this.#peek();
    this.#offset++;
    return byte;
  }
}

function malformed(cause: string): never {
  throw new Http3Error(ErrorCode.qpack, `cannot decode the headers: ${cause}`);
}
