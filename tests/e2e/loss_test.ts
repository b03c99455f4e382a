import assert from "node:assert/strict";
import { connect } from "../../lib/mod.ts";
import { serve, Sluice, sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

const TRACK = ["room", "--track", "chat"];
const LINES = Array.from({ length: 5000 }, (_, index) => `${index + 1}\n`).join("");
const GAP = /gap in chat: Object.* (did not arrive|may have been lost)/;

async function waitingSub(url, ...flags) {
  const sub = new Sluice(["sub", url, ...TRACK, ...flags]);
  await sub.stderr.until(/waiting for a publisher/);
  return sub;
}

Deno.test("`sub` tells of a gap exactly when a burst lost lines, and `sub --reliable` loses none", async () => {
  await using relay = await serve();
  await using live = await waitingSub(relay.moqt);
  await using reliable = await waitingSub(relay.moqt, "--reliable");
  const published = await sluice(["pub", relay.moqt, ...TRACK], LINES);
  assert.equal(published.code, 0, published.stderr);
  const [some, all] = [await live.exited, await reliable.exited];
  assert.equal(GAP.test(some.stderr), some.stdout !== LINES, some.stderr);
  assert.deepEqual([some.code, all.code, all.stdout === LINES], [0, 0, true], all.stderr);
});

Deno.test("`sub` tells of the lines that a slow link has shed", async () => {
  await using relay = await serve(["--profile", "3g"]);
  await using sub = await waitingSub(relay.moqt);
  const input = `${"x".repeat(10_000)}\n`.repeat(600);
  const published = await sluice(["pub", relay.moqt, ...TRACK], input);
  assert.equal(published.code, 0, published.stderr);
  await sub.stderr.until(/gap in chat: Object.* did not arrive/);
});

Deno.test("a line that the relay refuses fails `pub` and `sub`", async () => {
  await using relay = await serve(["--profile", "reliable", "--max-object-size", "1MiB"]);
  await using sub = await waitingSub(relay.moqt);
  const input = `${"small\n".repeat(30)}${"x".repeat(2 ** 21)}\n${"small\n".repeat(100)}`;
  const [published, read] = [await sluice(["pub", relay.moqt, ...TRACK], input), await sub.exited];
  assert.match(published.stderr, /the relay refused an Object/);
  assert.match(read.stderr, /ended in an error/);
  assert.deepEqual([published.code, read.code], [1, 1]);
});

Deno.test("`sub --follow` goes on after a publisher that ends and one that is killed", async () => {
  await using relay = await serve();
  await using sub = await waitingSub(relay.moqt, "--follow", "--reliable");
  await sluice(["pub", relay.moqt, ...TRACK], "one\n");
  await sub.stderr.until(/ended; subscribing to chat again\n.*waiting/);
  await using killed = new Sluice(["pub", relay.moqt, ...TRACK]);
  await killed.write("two\n");
  await sub.stdout.until(/two/);
  await killed.kill("SIGKILL");
  await sub.stderr.until(/publisher was lost.*\n.*waiting/);
  await sluice(["pub", relay.moqt, ...TRACK], "three\n");
  await sub.stdout.until(/three/);
  const { code, stdout } = await sub.kill("SIGINT");
  assert.deepEqual([code, stdout], [0, "one\ntwo\nthree\n"]);
});

Deno.test("when a track starts over, `sub` subscribes again and `sub --reliable` exits 1", async () => {
  await using relay = await serve();
  await using live = await waitingSub(relay.moqt);
  await using reliable = await waitingSub(relay.moqt, "--reliable");
  await using pub = new Sluice(["pub", relay.moqt, ...TRACK]);
  await pub.write("old\n");
  await Promise.all([live.stdout.until(/old/), reliable.stdout.until(/old/)]);
  const client = await connect(relay.moqt);
  const writer = await client.publish("room", "chat", { firstGroup: 0 });
  const ticks = setInterval(() => writer.write(new TextEncoder().encode("new")), 100);
  try {
    await live.stderr.until(/started the track over; subscribing/);
    await live.stdout.until(/new/);
    const { code, stderr } = await reliable.exited;
    assert.match(stderr, /started the track over/);
    assert.equal(code, 1);
  } finally {
    clearInterval(ticks);
    await client.close();
  }
});

Deno.test("behind a relay whose upstream has `loss`, `sub` tells of gaps and `sub --reliable` repairs them", async () => {
  using folder = folderWith({ "lossy.toml": '[[class]]\nname = "all"\nloss = "20%"\njitter = "30ms"\n' });
  await using origin = await serve(["--profile", folder.at("lossy.toml")]);
  await using edge = await serve(["--upstream", origin.moqt]);
  await using live = await waitingSub(edge.moqt);
  await using reliable = await waitingSub(edge.moqt, "--reliable");
  const lines = LINES.slice(0, LINES.indexOf("101\n"));
  assert.equal((await sluice(["pub", origin.moqt, ...TRACK], lines)).code, 0);
  const [some, all] = [await live.exited, await reliable.exited];
  assert.match(some.stderr, /gap in chat/);
  assert.deepEqual([all.code, all.stdout], [0, lines], all.stderr);
});
