import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { setTimeout as delay } from "node:timers/promises";
import { connect } from "../../lib/mod.ts";
import { serve, Sluice, sluice } from "../support/cli.ts";

const TRACK = ["demo/room", "--track", "chat"];

/** A `sub` whose request the relay is holding. */
async function waitingSub(url: string): Promise<Sluice> {
  const sub = new Sluice(["sub", url, ...TRACK]);
  await sub.stderr.until(/waiting for a publisher/);
  return sub;
}

/** A relay, and a `pub` whose first line has reached a `sub`. */
async function conversation() {
  await using stack = new AsyncDisposableStack();
  const relay = stack.use(await serve());
  const sub = stack.use(await waitingSub(relay.moqt));
  const pub = stack.use(new Sluice(["pub", relay.moqt, ...TRACK]));
  await pub.write("first\n");
  await sub.stdout.until(/first\n/);
  return Object.assign(stack.move(), { relay, sub, pub });
}

for (const scheme of ["moqt", "https"] as const) {
  Deno.test(`a subscriber that starts first gets 100,000 lines whole and in order over ${scheme}`, async () => {
    // The default profile sheds what a subscriber cannot take at the publisher's pace.
    await using relay = await serve(["--profile", "reliable"]);
    await using sub = await waitingSub(relay[scheme]);
    const lines = Array.from({ length: 100_000 }, (_, index) => `${index + 1}\n`).join("");
    assert.deepEqual(await sluice(["pub", relay[scheme], ...TRACK], lines), {
      code: 0,
      stdout: "",
      stderr: "",
    });
    const { code, stdout, stderr } = await sub.exited;
    assert.equal(stderr, "sluice: waiting for a publisher of chat in demo/room\n");
    assert.ok(stdout === lines, `${stdout.split("\n").length - 1} lines came, or in another order`);
    assert.equal(code, 0);
  });

  Deno.test(`a subscriber that starts second gets every line from then on over ${scheme}`, async () => {
    await using relay = await serve();
    await using pub = new Sluice(["pub", relay[scheme], ...TRACK]);
    await relay.stderr.until(/Session 1 opened/);
    await using sub = new Sluice(["sub", relay[scheme], ...TRACK]);
    const ticks = setInterval(() => pub.write("tick\n"), 20);
    await sub.stdout.until(/tick\n/).finally(() => clearInterval(ticks));
    await pub.write("one\ntwo\n");
    assert.equal((await pub.finish()).code, 0);
    const { code, stdout } = await sub.exited;
    assert.match(stdout, /^(tick\n)+one\ntwo\n$/);
    assert.equal(code, 0);
  });
}

Deno.test("a file's bytes are kept, less its byte-order mark and line endings", async () => {
  const file = await Deno.makeTempFile();
  await using _ = { [Symbol.asyncDispose]: () => Deno.remove(file) };
  await Deno.writeFile(file, Buffer.from("\xef\xbb\xbfone\r\n\n\xff\x00\rtwo\nlast", "latin1"));
  await using relay = await serve();
  await using sub = await waitingSub(relay.https);
  assert.equal((await sluice(["pub", relay.moqt, ...TRACK, file])).code, 0);
  await sub.exited;
  assert.equal(sub.stdout.bytes.toString("latin1"), "one\n\n\xff\x00\rtwo\nlast\n");
});

Deno.test("a line that comes when its Group is a second old begins the next", async () => {
  await using relay = await serve();
  const client = await connect(relay.moqt);
  await using _ = { [Symbol.asyncDispose]: () => client.close() };
  const subscribed = client.subscribe("demo/room", "chat", { wait: 30_000 });
  await using pub = new Sluice(["pub", relay.moqt, ...TRACK]);
  const objects = (await subscribed)[Symbol.asyncIterator]();
  await pub.write("a\nb\n");
  const [a, b] = [(await objects.next()).value!, (await objects.next()).value!];
  // The Group began before `a` arrived, so a second on the monotonic clock is enough however slow the machine.
  const due = performance.now() + 1000;
  while (performance.now() < due) await delay(due - performance.now());
  await pub.write("c\n");
  const c = (await objects.next()).value!;
  const places = [a, b, c].map(({ group, object }) => [Number(group) - Number(a.group), object]);
  assert.deepEqual(places, [[0, 0], [0, 1], [1, 0]]);
});

Deno.test("a line over 16 MiB is refused before it ends", async () => {
  await using talk = await conversation();
  await talk.pub.write(new Uint8Array(17 * 2 ** 20).fill(0x61));
  const { code, stderr } = await talk.pub.exited;
  assert.match(stderr, /^sluice: line 2 is longer than .*\n$/);
  assert.equal(code, 1);
  assert.equal((await talk.sub.exited).stdout, "first\n");
});

Deno.test("Ctrl-C ends the publisher's track cleanly", async () => {
  await using talk = await conversation();
  assert.deepEqual(await talk.pub.kill("SIGINT"), { code: 0, stdout: "", stderr: "" });
  const { code, stderr } = await talk.sub.exited;
  assert.doesNotMatch(stderr, /ended/);
  assert.equal(code, 0);
});

Deno.test("Ctrl-C ends a subscriber that is still waiting", async () => {
  await using relay = await serve();
  await using sub = await waitingSub(relay.moqt);
  assert.equal((await sub.kill("SIGINT")).code, 0);
  await relay.stderr.until(/Session 1 ended: NO_ERROR from the peer/);
});

Deno.test("a closed pipe ends the subscriber quietly", async () => {
  await using talk = await conversation();
  await talk.sub.stdout.close();
  const ticks = setInterval(() => talk.pub.write("tick\n"), 20);
  const { code, stderr } = await talk.sub.exited.finally(() => clearInterval(ticks));
  assert.match(stderr, /^sluice: waiting.*\n$/);
  assert.equal(code, 0);
});

Deno.test("a killed publisher ends its subscriber and leaves the relay serving", async () => {
  await using talk = await conversation();
  await talk.pub.kill("SIGKILL");
  const { code, stdout, stderr } = await talk.sub.exited;
  assert.deepEqual([code, stdout], [1, "first\n"]);
  assert.match(stderr, /the connection to the publisher was lost/);

  await using sub = await waitingSub(talk.relay.moqt);
  assert.equal((await sluice(["pub", talk.relay.moqt, ...TRACK], "again\n")).code, 0);
  assert.equal((await sub.exited).stdout, "again\n");
});

Deno.test("pub numbers its Groups from --first-group, so that a run can be repeated", async () => {
  await using relay = await serve();
  assert.equal((await sluice(["pub", relay.moqt, ...TRACK, "--first-group", "7"], "a\nb\n")).code, 0);
  assert.equal((await sluice(["fetch", relay.moqt, ...TRACK, "--locations"])).stdout, "7:0\ta\n7:1\tb\n");
});
