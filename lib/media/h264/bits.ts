/** The bits of an H.264 NAL unit (ITU-T H.264, sections 7.3.1 and 9.1). */

/** Reads a NAL unit from its header on, and passes over the bytes that prevent a start code. */
export class BitReader {
  readonly #bytes: Uint8Array;
  #at = 0;
  #zeros = 0;
  #byte = 0;
  #left = 0;
  /** If set, whatever is read is also written here. */
  echo?: BitWriter;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  /** An unsigned number of this many bits. Throws a RangeError at the end of the unit. */
  bits(count: number): number {
    let value = 0;
    for (let done = 0; done < count; done++) {
      if (this.#left === 0) [this.#byte, this.#left] = [this.#nextByte(), 8];
      if (this.#byte < 0) throw new RangeError("the NAL unit is cut short");
      value = 2 * value + (this.#byte >> --this.#left & 1);
    }
    this.echo?.bits(count, value);
    return value;
  }

  flag(): boolean {
    return this.bits(1) === 1;
  }

  /** An unsigned Exp-Golomb number. */
  ue(): number {
    let zeros = 0;
    while (!this.flag()) if (++zeros > 31) throw new RangeError("a number is too long");
    return 2 ** zeros - 1 + this.bits(zeros);
  }

  /** A signed Exp-Golomb number. */
  se(): number {
    const code = this.ue();
    return code % 2 === 1 ? (code + 1) / 2 : -code / 2;
  }

  /** Copies the rest. With `aligned`, as CABAC needs, both sides first go on to the start of a byte. */
  copyRest(writer: BitWriter, aligned: boolean): void {
    if (aligned) writer.align(1);
    else writer.bits(this.#left, this.#byte % 2 ** this.#left);
    for (let byte; (byte = this.#nextByte()) >= 0;) writer.bits(8, byte);
    this.#left = 0;
  }

  #nextByte(): number {
    if (this.#zeros >= 2 && this.#bytes[this.#at] === 3) [this.#at, this.#zeros] = [this.#at + 1, 0];
    const byte = this.#bytes[this.#at++] ?? -1;
    this.#zeros = byte === 0 ? this.#zeros + 1 : 0;
    return byte;
  }
}

/** Writes a NAL unit, with the bytes that prevent a start code. */
export class BitWriter {
  readonly #bytes: number[] = [];
  #zeros = 0;
  #pending = 0;
  #count = 0;

  /** An unsigned number of at most 32 bits. */
  bits(count: number, value: number): void {
    if (count > 16) {
      this.bits(count - 16, value >>> 16);
      return this.bits(16, value & 0xffff);
    }
    this.#pending = this.#pending << count | value;
    for (this.#count += count; this.#count >= 8;) {
      const byte = this.#pending >> (this.#count -= 8) & 0xff;
      if (this.#zeros >= 2 && byte <= 3) this.#put(3);
      this.#put(byte);
    }
    this.#pending &= 0xff;
  }

  /** An unsigned Exp-Golomb number. */
  ue(value: number): void {
    const zeros = 31 - Math.clz32(value + 1);
    this.bits(zeros, 0);
    this.bits(zeros + 1, value + 1);
  }

  /** Fills the present byte with this bit. */
  align(bit: 0 | 1): void {
    while (this.#count > 0) this.bits(1, bit);
  }

  /** The unit, which must have had its stop bit. Zeros after that are padding, and are left out. */
  finish(): Uint8Array {
    this.align(0);
    while (this.#bytes.at(-1) === 0) {
      this.#bytes.pop();
      if (this.#bytes.at(-1) === 3 && this.#bytes.at(-2) === 0 && this.#bytes.at(-3) === 0) this.#bytes.pop();
    }
    return Uint8Array.from(this.#bytes);
  }

  #put(byte: number): void {
    this.#bytes.push(byte);
    this.#zeros = byte === 0 ? this.#zeros + 1 : 0;
  }
}
