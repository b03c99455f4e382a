import assert from "node:assert/strict";
import { Inbox } from "../lib/inbox.ts";

Deno.test("an inbox gives its items in order, and only then its error", async () => {
  const [inbox, taken] = [new Inbox(() => taken.push("abandoned")), []];
  const reading = (async () => {
    for await (const item of inbox) {
      taken.push(item);
      if (item !== 2) continue;
      inbox.push(4);
      inbox.end(new Error("lost"));
      inbox.push(5);
    }
  })();
  for (const item of [1, 2, 3]) inbox.push(item);
  await assert.rejects(reading, /lost/);
  assert.deepEqual(taken, [1, 2, 3, 4, "abandoned"]);
});

Deno.test("a reader that waits is not stopped inside the call that ends its inbox", async () => {
  let abandoned = 0;
  const inbox = new Inbox(() => abandoned++);
  const next = inbox[Symbol.asyncIterator]().next();
  inbox.end();
  assert.equal(abandoned, 0);
  assert.deepEqual([(await next).done, abandoned], [true, 1]);
});

Deno.test("a reader that leaves a full inbox frees whoever waits for room", async () => {
  let abandoned = 0;
  const inbox = new Inbox(() => abandoned++);
  const reader = inbox[Symbol.asyncIterator]();
  inbox.push("large", 2 ** 22);
  const room = inbox.busy();
  assert.ok(room);
  await Promise.all([reader.return(), room]);
  assert.deepEqual([abandoned, inbox.busy(), (await reader.next()).done], [1, undefined, true]);
});

Deno.test("an inbox with a limit on its items has room as soon as one is taken", async () => {
  const inbox = new Inbox(undefined, { maxItems: 3 });
  for (const item of [1, 2, 3]) inbox.push(item);
  const room = inbox.busy();
  assert.ok(room);
  assert.deepEqual(await Promise.all([inbox.take(), room]), [1, undefined]);
  inbox.push(4);
  assert.ok(inbox.busy());
  inbox.close();
  assert.deepEqual([await inbox.take(), inbox.busy()], [null, undefined]);
});
