import { toByteString } from "../bytes.ts";
import { SessionError, violation, ViolationCode } from "./errors.ts";
import { type Id, MAX_ID, toId } from "./id.ts";
import type { Location } from "./location.ts";
import { type ByteString, type FullName, MAX_FIELDS, nameFault, type Namespace } from "./name.ts";

/** The most bytes that a Reason Phrase can have (section 8.5). */
export const MAX_REASON_BYTES = 1024;

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** Thrown when the bytes run out. Not an Error: on a stream that is routine, and a stack trace is costly. */
export class Incomplete {
  /** @param needed How long the input must be before another try can get further. */
  constructor(readonly needed: number) {}
}

/** Reads the draft's basic structures from bytes that are all at hand. */
export class Reader {
  readonly #bytes: Uint8Array;
  #offset = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  /** How many bytes have been read. */
  get offset(): number {
    return this.#offset;
  }

  /** How many bytes are left. */
  get remaining(): number {
    return this.#bytes.length - this.#offset;
  }

  u8(): number {
    const byte = this.#bytes[this.#offset];
    if (byte === undefined) throw new Incomplete(this.#offset + 1);
    this.#offset++;
    return byte;
  }

  /** Passes over the next byte if it has this value, and says whether it did. */
  skip(byte: number): boolean {
    if (this.u8() === byte) return true;
    this.#offset--;
    return false;
  }

  u16(): number {
    return this.u8() << 8 | this.u8();
  }

  /** A variable-length integer: its leading one bits count the bytes that follow (section 8.1). */
  varint(): Id {
    const first = this.u8();
    if (first < 0x80) return first;
    const following = Math.clz32(~first << 24 | 0x800000);
    let value = first & 0x7f >> following;
    for (let index = 0; index < Math.min(following, 6); index++) value = value * 256 + this.u8();
    if (following <= 6) return value;
    let wide = BigInt(value);
    for (let index = 6; index < following; index++) wide = wide << 8n | BigInt(this.u8());
    return toId(wide);
  }

  /** A varint that is a count, a code or a duration, where rounding beyond 2^53 does no harm. */
  number(): number {
    return Number(this.varint());
  }

  /** The next `length` bytes, as a view of the input. */
  bytes(length: number): Uint8Array {
    if (length > this.remaining) throw new Incomplete(this.#offset + length);
    return this.#bytes.subarray(this.#offset, this.#offset += length);
  }

  /** Everything that is left, as a view of the input. */
  rest(): Uint8Array {
    return this.bytes(this.remaining);
  }

  /** Everything that is left, as a copy. `slice` would not make one if the input is a Buffer. */
  copyRest(): Uint8Array {
    return new Uint8Array(this.rest());
  }

  /** Bytes behind their length, as a view of the input. */
  prefixed(limit = Infinity, what = "a field"): Uint8Array {
    const length = this.number();
    if (length > limit) {
      throw violation(`${what} is longer than ${limit} bytes`, ViolationCode.FIELD_LENGTH_EXCEEDED);
    }
    return this.bytes(length);
  }

  /** UTF-8 text behind its length. */
  text(limit: number, what: string): string {
    return utf8.decode(this.prefixed(limit, what));
  }

  reason(): string {
    return this.text(MAX_REASON_BYTES, "a reason phrase");
  }

  location(): Location {
    return { group: this.varint(), object: this.varint() };
  }

  namespace(): Namespace {
    const count = this.number();
    if (count > MAX_FIELDS) {
      throw violation(
        `a namespace has more than ${MAX_FIELDS} fields`,
        ViolationCode.INVALID_TRACK_NAMESPACE,
      );
    }
    const namespace = Array.from({ length: count }, () => this.#byteString());
    checkName(namespace);
    return namespace;
  }

  fullName(): FullName {
    const track = { namespace: this.namespace(), name: this.#byteString() };
    checkName(track.namespace, track.name);
    return track;
  }

  #byteString(): ByteString {
    return toByteString(this.prefixed());
  }
}

function checkName(namespace: Namespace, name?: ByteString): void {
  const fault = nameFault(namespace, name);
  if (!fault) return;
  throw violation(
    fault,
    namespace.includes("") ? ViolationCode.INVALID_TRACK_NAMESPACE : ViolationCode.FIELD_LENGTH_EXCEEDED,
  );
}

/** Runs `read` over bytes of known length, which it must use up exactly. */
export function readWhole<T>(bytes: Uint8Array, what: string, read: (reader: Reader) => T): T {
  const reader = new Reader(bytes);
  try {
    const value = read(reader);
    if (reader.remaining > 0) {
      throw violation(`${what} has ${reader.remaining} bytes too many`, ViolationCode.MALFORMED_MESSAGE);
    }
    return value;
  } catch (error) {
    throw error instanceof Incomplete
      ? violation(`${what} is cut short`, ViolationCode.MALFORMED_MESSAGE)
      : error;
  }
}

/** Passes on an ID that was computed from a delta, unless it has left the 64-bit range. */
export function checkId(id: Id, what: string): Id {
  if (id < 0 || (typeof id === "bigint" && id > MAX_ID)) {
    throw violation(`${what} is outside 0 to 2^64 - 1`, ViolationCode.DELTA_ENCODING_OVERFLOW);
  }
  return id;
}

/** Runs `read` over an Object's bytes, and reports MALFORMED_OBJECT in place of MALFORMED_MESSAGE. */
export function asObject<T>(read: () => T): T {
  try {
    return read();
  } catch (error) {
    const misfiled = error instanceof SessionError && error.precise === ViolationCode.MALFORMED_MESSAGE;
    throw misfiled ? violation(error.message, ViolationCode.MALFORMED_OBJECT) : error;
  }
}
