/** One counter of session IDs for all the threads of this process. */

import { drawSessionIdsFrom, nextSessionId } from "../../session/ids.ts";

let shared: SharedArrayBuffer | undefined;

/** The counter, which on the first call goes on from this thread's own. */
export function sharedSessionIds(): SharedArrayBuffer {
  if (shared) return shared;
  shared = new SharedArrayBuffer(BigInt64Array.BYTES_PER_ELEMENT);
  new BigInt64Array(shared)[0] = BigInt(nextSessionId());
  useSessionIds(shared);
  return shared;
}

/** Makes this thread take its IDs from the counter. */
export function useSessionIds(memory: SharedArrayBuffer): void {
  const next = new BigInt64Array(memory);
  drawSessionIdsFrom(() => Number(Atomics.add(next, 0, 1n)));
}
