import type { Reader } from "./reader.ts";
import type { Writer } from "./writer.ts";

/** The encoding of one value. */
export interface Field<T> {
  read(reader: Reader): T;
  write(writer: Writer, value: T): void;
}
