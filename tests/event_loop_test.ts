import assert from "node:assert/strict";
import { yieldTurn } from "../lib/event_loop.ts";

Deno.test("a socket is served while a task does slice after slice", async () => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  using sender = await Deno.connect(listener.addr);
  using receiver = await listener.accept();
  for (let round = 0; round < 3; round++) {
    let [slices, isRead] = [0, false];
    const read = receiver.read(new Uint8Array(1)).then(() => isRead = true);
    await yieldTurn();
    await sender.write(new Uint8Array(1));
    for (; !isRead; slices++) {
      for (const until = performance.now() + 6; performance.now() < until;);
      await yieldTurn();
    }
    await read;
    assert.ok(slices < 10, `the socket waited for ${slices} slices`);
  }
});

Deno.test("tasks that yield go on in the order in which they did", async () => {
  const order = [];
  await Promise.all([0, 1, 2].map(async (task) => {
    for (let turn = 0; turn < 2; turn++) await yieldTurn().then(() => order.push(task));
  }));
  assert.deepEqual(order, [0, 1, 2, 0, 1, 2]);
});
