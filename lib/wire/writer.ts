import { fromByteString } from "../bytes.ts";
import { type Id, MAX_ID } from "./id.ts";
import type { Location } from "./location.ts";
import type { FullName, Namespace } from "./name.ts";
import { MAX_REASON_BYTES } from "./reader.ts";

const utf8 = new TextEncoder();

/** How many bytes a variable-length integer takes in its shortest form. */
export function varintSize(value: Id): number {
  let size = 1;
  for (let limit = 0x80; size < 9 && value >= limit; limit *= 0x80) size++;
  return size;
}

/** Writes the draft's basic structures into a buffer that grows. Methods chain. */
export class Writer {
  #bytes: Uint8Array;
  #length = 0;

  constructor(capacity = 64) {
    this.#bytes = new Uint8Array(capacity);
  }

  /** How many bytes have been written. */
  get length(): number {
    return this.#length;
  }

  u8(value: number): this {
    this.#reserve(1);
    this.#bytes[this.#length++] = value;
    return this;
  }

  u16(value: number): this {
    return this.u8(value >> 8).u8(value & 0xff);
  }

  /** A variable-length integer in its shortest form (section 8.1). */
  varint(value: Id): this {
    if (typeof value === "bigint" ? value < 0 || value > MAX_ID : value < 0 || !Number.isInteger(value)) {
      throw new RangeError(`${value} is not an unsigned 64-bit integer`);
    }
    if (value < 0x80) return this.u8(Number(value));
    const following = varintSize(value) - 1;
    this.#reserve(following + 1);
    // A duration that was rounded when it was read may have become 2^64.
    let rest = value > MAX_ID ? MAX_ID : value;
    for (let index = following; index > 0; index--) {
      this.#bytes[this.#length + index] = typeof rest === "number" ? rest % 256 : Number(rest & 0xffn);
      rest = typeof rest === "number" ? Math.floor(rest / 256) : rest >> 8n;
    }
    this.#bytes[this.#length] = 0xff00 >> following | Number(rest);
    this.#length += following + 1;
    return this;
  }

  bytes(bytes: Uint8Array): this {
    this.#reserve(bytes.length);
    this.#bytes.set(bytes, this.#length);
    this.#length += bytes.length;
    return this;
  }

  /** Bytes behind their length. */
  prefixed(bytes: Uint8Array): this {
    return this.varint(bytes.length).bytes(bytes);
  }

  /** UTF-8 text behind its length. */
  text(text: string): this {
    return this.prefixed(utf8.encode(text));
  }

  /** A Reason Phrase, cut between characters if it is too long. */
  reason(text: string): this {
    const bytes = new Uint8Array(MAX_REASON_BYTES);
    return this.prefixed(bytes.subarray(0, utf8.encodeInto(text, bytes).written));
  }

  location({ group, object }: Location): this {
    return this.varint(group).varint(object);
  }

  namespace(namespace: Namespace): this {
    this.varint(namespace.length);
    for (const field of namespace) this.prefixed(fromByteString(field));
    return this;
  }

  fullName({ namespace, name }: FullName): this {
    return this.namespace(namespace).prefixed(fromByteString(name));
  }

  /** What has been written. */
  finish(): Uint8Array {
    return this.#length === this.#bytes.length ? this.#bytes : this.#bytes.subarray(0, this.#length);
  }

  #reserve(length: number): void {
    if (this.#length + length <= this.#bytes.length) return;
    const grown = new Uint8Array(Math.max(this.#length + length, this.#bytes.length * 2));
    grown.set(this.#bytes);
    this.#bytes = grown;
  }
}

/** No bytes. */
export const EMPTY: Uint8Array = new Uint8Array(0);
