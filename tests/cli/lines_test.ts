import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { readLines } from "../../lib/cli/client/lines.ts";

/** The lines of `text`, whose characters are bytes, when it comes `step` bytes at a time. */
async function split(text: string, step: number, limit = 100): Promise<string[]> {
  async function* chunks() {
    for (let at = 0; at < text.length; at += step) yield Buffer.from(text.slice(at, at + step), "latin1");
  }
  const batches = await Array.fromAsync(readLines(chunks(), limit));
  return batches.flat().map((line) => Buffer.from(line).toString("latin1"));
}

const MARK = "\xef\xbb\xbf";

Deno.test("any slicing of the input gives the same lines", async () => {
  const text = `${MARK}a\r\n\n\r\nb\rc\n${MARK}\xff\nlast`;
  for (let step = 1; step <= text.length; step++) {
    assert.deepEqual(await split(text, step), ["a", "", "", "b\rc", `${MARK}\xff`, "last"]);
  }
});

Deno.test("an input that is empty but for a byte-order mark has no lines", async () => {
  assert.deepEqual([await split("", 1), await split(MARK, 1)], [[], []]);
});

Deno.test("the limit counts a line's own bytes and no others", async () => {
  for (const step of [1, 100]) {
    assert.deepEqual(await split(`${MARK}1234\r\n1234`, step, 4), ["1234", "1234"]);
    await assert.rejects(split("1\n12345\n", step, 4), /line 2 is longer/);
    await assert.rejects(split("12345", step, 4), /line 1 is longer/);
  }
});
