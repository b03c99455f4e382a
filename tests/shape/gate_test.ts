import assert from "node:assert/strict";
import { Gate } from "../../lib/shape/mod.ts";

for (const order of [["wait", "open"], ["open", "wait"], ["wait", "open", "open"], ["wait"]]) {
  const opens = order.includes("open");
  Deno.test(`after ${order.join(", ")} a Gate has called its waiter ${opens ? "once" : "never"}`, () => {
    const gate = new Gate();
    let calls = 0;
    for (const step of order) step === "open" ? gate.open() : gate.wait(() => calls++);
    assert.deepEqual([calls, gate.isOpen], [Number(opens), opens]);
  });
}
