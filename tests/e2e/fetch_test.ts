import assert from "node:assert/strict";
import { connect } from "../../lib/client/mod.ts";
import { serve, Sluice, sluice } from "../support/cli.ts";

Deno.test("fetch prints a range that only the publisher holds, in either order", async () => {
  await using relay = await serve();
  const client = await connect(relay.moqt, { fingerprint: relay.fingerprint });
  const writer = await client.publish("news", "wire", { firstGroup: 7, onDemand: true });
  await client.announce("news");
  for (const group of [["a", "b"], ["c", "d"], ["e", "f"]]) {
    writer.nextGroup();
    for (const line of group) writer.write(new TextEncoder().encode(line));
  }
  const fetch = (...flags) => sluice(["fetch", relay.moqt, "news", "--track", "wire", ...flags]);

  assert.deepEqual(await fetch("--from", "7:1", "--to", "8"), { code: 0, stdout: "b\nc\nd\n", stderr: "" });
  assert.equal(
    (await fetch("--from", "8", "--descending", "--locations")).stdout,
    "9:0\te\n9:1\tf\n8:0\tc\n8:1\td\n",
  );
  assert.deepEqual(await fetch(), {
    code: 0,
    stdout: "a\nb\nc\nd\ne\nf\n",
    stderr: "sluice: unknown: any Objects from here to the end of Group 6\n",
  });
  const beyond = await fetch("--from", "10");
  assert.deepEqual([beyond.code, beyond.stdout], [1, ""]);
  assert.match(beyond.stderr, /^sluice: .*INVALID_RANGE.*\n$/);
  await client.close();
});

Deno.test("sub joins at the start of the current Group, and fetch reads what pub has sent", async () => {
  await using relay = await serve();
  const track = [relay.moqt, "chat", "--track", "lines"];
  await using early = new Sluice(["sub", ...track]);
  await using pub = new Sluice(["pub", ...track]);
  const startedAt = Date.now();
  await pub.write("one\ntwo\n");
  await early.stdout.until(/two\n/);

  await using late = new Sluice(["sub", ...track]);
  await late.stdout.until(/^one\ntwo\n$/);
  const { stdout } = await sluice(["fetch", ...track, "--locations"]);
  const [, group] = /^(\d+):0\tone\n\1:1\ttwo\n$/.exec(stdout);
  assert.ok(Number(group) >= startedAt, "Group IDs start from the clock");
  await pub.write("three\n");
  await pub.finish();
  assert.deepEqual([(await late.exited).stdout, (await late.exited).code], ["one\ntwo\nthree\n", 0]);
});

Deno.test("fetch refuses a range that it cannot read, in one line", async () => {
  const cases = [
    [["--from", "1.5"], /--from: write GROUP or GROUP:OBJECT/],
    [["--to", "18446744073709551616"], /--to: an ID may be at most/],
    [["--from", "9", "--to", "3", "--descending"], /--from must not lie after --to/],
  ];
  for (const [flags, message] of cases) {
    const { code, stderr } = await sluice(["fetch", "moqt://localhost:1", "a", "--track", "t", ...flags]);
    assert.deepEqual([code, stderr.trimEnd().split("\n").length], [2, 1]);
    assert.match(stderr, message);
  }
});
