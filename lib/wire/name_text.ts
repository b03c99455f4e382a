import { fromText, type FullName, nameFault, type Namespace } from "./name.ts";

/** A namespace as text: its fields joined by `/`, or listed if one of them has a `/` in it. */
export type NamespaceText = string | readonly string[];

/** Throws a RangeError if the namespace is not a legal one. A `/` at either end is ignored. */
export function parseNamespace(text: NamespaceText): Namespace {
  return parseName(text, "").namespace;
}

/** Throws a RangeError if the name is not a legal one. */
export function parseName(namespace: NamespaceText, track: string): FullName {
  const joined = typeof namespace === "string" && namespace.replace(/^\/|\/$/g, "");
  const fields = joined === false ? namespace as readonly string[] : joined === "" ? [] : joined.split("/");
  const name = { namespace: fields.map(fromText), name: fromText(track) };
  const fault = nameFault(name.namespace, name.name);
  if (fault) throw new RangeError(fault);
  return name;
}
