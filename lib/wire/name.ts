import { fromByteString, toByteString } from "../bytes.ts";

/** Arbitrary bytes, one to a character, which makes them cheap to compare and to use as a key. */
export type ByteString = string;

/** A Track Namespace, or a prefix or suffix of one. */
export type Namespace = readonly ByteString[];

/** A Full Track Name. */
export interface FullName {
  /** The Track Namespace. */
  readonly namespace: Namespace;
  /** The Track Name. */
  readonly name: ByteString;
}

/** The most fields that a namespace can have (section 8.7). */
export const MAX_FIELDS = 32;

/** The most bytes that a namespace and a track name can have together (section 8.7). */
export const MAX_NAME_BYTES = 4096;

const ENCODER = new TextEncoder();
const DECODER = new TextDecoder("utf-8", { ignoreBOM: true });

/** The UTF-8 bytes of `text`. */
export function fromText(text: string): ByteString {
  return toByteString(ENCODER.encode(text));
}

/** The bytes read as UTF-8. The result may hold control characters: show {@linkcode safe} to people. */
export function toText(bytes: ByteString): string {
  return DECODER.decode(fromByteString(bytes));
}

/** One field or track name in the form that is safe to print (section 8.8). */
export function safe(bytes: ByteString): string {
  return bytes.replace(/\W/g, (byte) => `.${byte.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** A namespace in the safe form. No two namespaces share one. */
export function safeNamespace(namespace: Namespace): string {
  return namespace.map(safe).join("-");
}

/** A Full Track Name in the safe form. No two names share one. */
export function safeName({ namespace, name }: FullName): string {
  return `${safeNamespace(namespace)}--${safe(name)}`;
}

/** Whether `namespace` begins with the whole fields of `prefix` (section 2.4.2). */
export function hasPrefix(namespace: Namespace, prefix: Namespace): boolean {
  return prefix.every((field, index) => field === namespace[index]);
}

/** What makes this name illegal, if anything does. */
export function nameFault(namespace: Namespace, name: ByteString = ""): string | undefined {
  if (namespace.length > MAX_FIELDS) return `a namespace has more than ${MAX_FIELDS} fields`;
  if (namespace.includes("")) return "a namespace has an empty field";
  const bytes = namespace.reduce((sum, field) => sum + field.length, name.length);
  return bytes > MAX_NAME_BYTES ? `a name is longer than ${MAX_NAME_BYTES} bytes` : undefined;
}
