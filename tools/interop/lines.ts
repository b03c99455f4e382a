/** Lines of text from `sluice pub` to `sluice sub`, whatever is between them. */

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Sluice } from "../../tests/support/cli.ts";

/** Longer than `pub` keeps a Group open. */
const NEXT_GROUP_MS = 1100;

/** Ends the input of `pub`, and asserts that both succeed and that `sub` has printed `text`. */
export async function assertEnds(pub: Sluice, sub: Sluice, text: string): Promise<void> {
  const [published, printed] = [await pub.finish(), await sub.exited];
  assert.equal(published.code, 0, published.stderr);
  assert.equal(printed.code, 0, printed.stderr);
  assert.equal(printed.stdout, text);
}

/** `sub` waits for `pub`, prints two Groups and ends with it. */
export async function subFirst(command: (verb: "pub" | "sub") => Sluice): Promise<void> {
  const long = "x".repeat(70_000);
  await using sub = command("sub");
  await sub.stderr.until(/waiting/);
  await using pub = command("pub");
  await pub.write("one\ntwo\n");
  await sub.stdout.until(/two\n/);
  await sleep(NEXT_GROUP_MS);
  await pub.write(`${long}\nfour\n`);
  await assertEnds(pub, sub, `one\ntwo\n${long}\nfour\n`);
}
