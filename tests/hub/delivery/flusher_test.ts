import assert from "node:assert/strict";
import { Flusher } from "../../../lib/hub/delivery/flusher.ts";

Deno.test("a long list is flushed in order, with a turn for the transport after each batch", async () => {
  const [flusher, flushed, turns] = [new Flusher(2), [], []];
  const add = (name) =>
    flusher.add({ clock: { yield: (go) => turns.push(go) }, flush: () => flushed.push(name) });
  for (const name of "abc") add(name);
  await undefined;
  assert.equal(flushed.join(""), "ab");
  for (const name of "de") add(name);
  turns.shift()();
  assert.equal(flushed.join(""), "abcd");
  turns.shift()();
  add("f");
  await undefined;
  assert.deepEqual([flushed.join(""), turns], ["abcdef", []]);
});
