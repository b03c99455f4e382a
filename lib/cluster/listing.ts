/** A listing as the directory holds it: JSON of the scope's path, the namespace, the track's name or null, and its seniority. */

import type { Listing } from "../hub/mod.ts";

export function writeListing(path: string, { namespace, name, since }: Listing): string {
  return JSON.stringify([path, namespace, name ?? null, since]);
}

/** Gives nothing for text of another shape, which a later version may write. */
export function readListing(text: string): { path: string; listing: Listing } | undefined {
  try {
    const [path, namespace, name, since, ...more] = JSON.parse(text);
    const isText = [path, ...namespace, name ?? ""].every((field) => typeof field === "string");
    if (!isText || !Array.isArray(namespace) || typeof since !== "number" || more.length > 0) {
      return undefined;
    }
    return { path, listing: { namespace, name: name ?? undefined, since } };
  } catch {
    return undefined;
  }
}
