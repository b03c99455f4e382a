import assert from "node:assert/strict";

/** Asserts the counters of refusals that are above zero. */
export function assertRefusals(meter, expected) {
  assert.deepEqual(Object.fromEntries([...meter.refusals].filter(([, count]) => count > 0)), expected);
}

/** "ok", the code of the refusal, or nothing while there is no answer. */
export const outcome = (exchange) => exchange.refusal ?? (exchange.messages.length > 0 ? "ok" : undefined);

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
