import type { ParameterTable } from "../parameters.ts";
import type { Reader } from "../reader.ts";
import type { Writer } from "../writer.ts";

/** The type and the body's encoding of one control message. */
export interface Codec<M> {
  readonly type: number;
  read(reader: Reader, parameters: ParameterTable): M;
  write(writer: Writer, message: M, parameters: ParameterTable): void;
}
