import { SessionCode, SessionError } from "./errors.ts";
import type { Id } from "./id.ts";
import { type Reader, readWhole } from "./reader.ts";
import { Writer } from "./writer.ts";

/** An AUTHORIZATION TOKEN, or an operation on an alias for one (section 8.9). */
export type Token =
  | { readonly use: "delete"; readonly alias: Id }
  | { readonly use: "register"; readonly alias: Id; readonly type: Id; readonly value: Uint8Array }
  | { readonly use: "alias"; readonly alias: Id }
  | { readonly use: "value"; readonly type: Id; readonly value: Uint8Array };

/** Indexed by Alias Type. */
const USES = ["delete", "register", "alias", "value"] as const;

function readToken(reader: Reader): Token {
  const use = USES[reader.number()];
  if (use === undefined) throw new RangeError("a token has an unknown Alias Type");
  if (use === "value") return { use, type: reader.varint(), value: reader.copyRest() };
  const alias = reader.varint();
  return use === "register"
    ? { use, alias, type: reader.varint(), value: reader.copyRest() }
    : { use, alias };
}

/** Decodes a Token structure. */
export function decodeToken(bytes: Uint8Array): Token {
  try {
    return readWhole(bytes, "a token", readToken);
  } catch (error) {
    throw new SessionError(SessionCode.KEY_VALUE_FORMATTING_ERROR, (error as Error).message);
  }
}

/** Encodes a Token structure. */
export function encodeToken(token: Token): Uint8Array {
  const writer = new Writer().varint(USES.indexOf(token.use));
  if ("alias" in token) writer.varint(token.alias);
  if ("value" in token) writer.varint(token.type).bytes(token.value);
  return writer.finish();
}
