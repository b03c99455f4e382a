import assert from "node:assert/strict";
import { afterYield } from "../../lib/event_loop.ts";
import { Turnstile } from "../../lib/transport/quinn/turnstile.ts";

Deno.test("Ten thousand pass a turnstile in order, eight in a turn, though more come meanwhile", async () => {
  const [turnstile, passed] = [new Turnstile(), []];
  let arrived = 0;
  const arrive = (count) => {
    for (const last = Math.min(arrived + count, 10_000); arrived < last; arrived++) {
      const number = arrived;
      turnstile.pass(() => passed.push(number));
    }
  };
  arrive(100);
  for (let turn = 1; passed.length < 10_000; turn++) {
    assert.equal(passed.length, 8 * turn);
    arrive(20);
    await new Promise(afterYield);
  }
  assert.deepEqual(passed, Array.from(passed.keys()));
});
