/** What a receiver that keeps to the draft concludes from a subscription's streams. */

import assert from "node:assert/strict";
import type { Id } from "../../lib/wire/mod.ts";
import type { Input } from "./scripted_streams.ts";

/**
 * Asserts that no stream jumps over an Object, that each FIN follows its Subgroup's last Object, and that nothing
 * lies beyond a FIN, which would make a malformed track (sections 11.3.2 and 12.1).
 * @param published The IDs that the publisher has put in a Subgroup, in order.
 */
export function assertStrictEndings(
  streams: readonly Input[],
  published: (group: Id, subgroup: Id) => readonly Id[],
): void {
  for (const { header, ids, end } of streams) {
    if (!header || ids.length === 0) continue;
    const all = published(header.group, header.subgroup ?? ids[0]!);
    const from = all.indexOf(ids[0]!);
    const expected = all.slice(from, end === "fin" ? undefined : from + ids.length);
    assert.deepEqual(ids, expected, `a stream of Group ${header.group} that ended with ${end}`);
  }
}
