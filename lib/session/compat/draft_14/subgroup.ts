import type { ReceiveStream } from "../../../transport/connection.ts";
import {
  Assembler,
  type Id,
  type Reader,
  Reader14,
  readSubgroupHeader14,
  violation,
  Writer,
  writeSubgroupHeader,
} from "../../../wire/mod.ts";

/** A subgroup stream of draft 14, read as one of draft 19. The two differ in how they write integers. */
export class TranslatedSubgroup implements ReceiveStream {
  readonly #stream: ReceiveStream;
  readonly #input = new Assembler();
  #hasHeader = false;
  /** The bytes of the present Object's payload that have yet to be passed on. */
  #payloadLeft = 0;
  #stopped = false;

  constructor(stream: ReceiveStream) {
    this.#stream = stream;
  }

  async read(): Promise<Uint8Array | null> {
    for (let chunk; (chunk = await this.#stream.read());) {
      this.#input.push(chunk);
      const output = new Writer(this.#input.length);
      while (this.#input.length > 0 && this.#translate(output));
      if (output.length > 0) return output.finish();
    }
    if (this.#input.length > 0 && !this.#stopped) throw violation("a stream ends inside a header");
    return null;
  }

  stop(code: number): void {
    this.#stopped = true;
    this.#stream.stop(code);
  }

  /** Moves a header or a part of a payload to `output`. Returns false if more bytes must come first. */
  #translate(output: Writer): boolean {
    const input = this.#input;
    if (!this.#hasHeader) {
      const header = input.take(readSubgroupHeader14);
      if (header) writeSubgroupHeader(output, header);
      return this.#hasHeader = header !== undefined;
    }
    if (this.#payloadLeft > 0) {
      const part = input.takeBytes(Math.min(this.#payloadLeft, input.length))!;
      this.#payloadLeft -= part.length;
      output.bytes(part);
      return true;
    }
    const fields = input.take(readObjectFields);
    if (!fields) return false;
    for (const field of fields) output.varint(field);
    this.#payloadLeft = Number(fields[1]);
    return true;
  }
}

/** An Object's ID delta and payload length, and its status if it has no payload. */
function readObjectFields(source: Reader): Id[] {
  const reader = new Reader14(source);
  const fields = [reader.varint(), reader.varint()];
  return fields[1] === 0 ? [...fields, reader.varint()] : fields;
}
