/** Prefixes of namespaces, as operators and programs write them. */

import { parsedBy } from "../schema.ts";
import { type NamespaceText, parseNamespace } from "../wire/mod.ts";

/** Returns the prefix if it is a legal one, and otherwise throws a RangeError that says what to write. */
export function checkPrefix(prefix: unknown): NamespaceText {
  if (![prefix].flat().every((field) => typeof field === "string")) {
    throw new RangeError('write a prefix such as "live/alice", or a list of its fields');
  }
  if (typeof prefix === "string" && prefix.split("/").includes("*")) {
    throw new RangeError("a prefix covers all that is under it, so write it without *, or / for everything");
  }
  parseNamespace(prefix as NamespaceText);
  return prefix as NamespaceText;
}

/** A prefix within a schema. */
export const PREFIX = parsedBy(checkPrefix);
