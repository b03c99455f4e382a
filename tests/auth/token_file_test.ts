import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parseProfile } from "../../lib/mod.ts";
import { Sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";
import { localRelay } from "../support/relay.ts";
import { signToken } from "../../lib/auth/mod.ts";
import { JWK, KEYS, until } from "./support.ts";

const SLOW = parseProfile(`
bucket = [{ name = "link", rate = "150kbit/s", burst = "6KiB" }]
class = [{ name = "all", bucket = "link" }]
`);

/** A relay, and a file whose token lasts 3 s and is renewed all the time, since commands take a while to start. */
async function expiringRelay() {
  const relay = await localRelay({ authKey: JSON.stringify(JWK) });
  const folder = folderWith();
  const renew = async (sub, seconds) => {
    const token = await signToken(
      { publish: "", subscribe: "", sub, exp: Date.now() / 1000 + seconds },
      KEYS,
    );
    folder.write("token", `\ufeff${token}\r\n`);
  };
  let renewing = true;
  await renew("first", 3);
  const timer = setInterval(() => renewing && renew("first", 3), 200);
  return {
    relay,
    run: (name, ...flags) =>
      new Sluice([name, relay.ws, "room", "--track", "chat", "--token-file", folder.at("token"), ...flags]),
    /** Stops renewing, and leaves a last token that lasts so long. */
    async last(seconds) {
      renewing = false;
      await sleep(100);
      await renew("last", seconds);
    },
    async [Symbol.asyncDispose]() {
      clearInterval(timer);
      await relay.close();
      folder[Symbol.dispose]();
    },
  };
}

Deno.test("`pub` and `sub` move to a renewed token with no line lost, and exit once none comes", async () => {
  await using world = await expiringRelay();
  await using sub = world.run("sub");
  await using pub = world.run("pub");
  await until(() => world.relay.sessions().length >= 2);
  await pub.write("start\n");
  await sub.stdout.until(/start/);
  await world.last(5);
  let sent = "start\n";
  for (
    let count = 0;
    world.relay.sessions().filter(({ subject }) => subject === "last").length < 2;
    count++
  ) {
    assert.ok(count < 400, pub.stderr.text + sub.stderr.text);
    sent += `${count}\n`;
    await pub.write(`${count}\n`);
    await sleep(20);
  }
  await pub.write("end\n");
  await sub.stdout.until(/end/);
  assert.equal(sub.stdout.text, `${sent}end\n`);
  const { code, stderr } = await pub.exited;
  assert.equal(code, 1);
  assert.match(stderr, /EXPIRED_AUTH_TOKEN/);
  assert.equal((await sub.exited).code, 1);
});

Deno.test("`fetch` goes on where it was with a renewed token, in either order", async () => {
  await using world = await expiringRelay();
  const writer = await (await world.relay.connect({ path: "/live" })).publish("room", "chat");
  const groups = [0, 1, 2, 3].map((group) =>
    [0, 1, 2, 3, 4].map((object) => `${group}:${object}`.padEnd(5000))
  );
  for (const [index, lines] of groups.entries()) {
    if (index > 0) writer.nextGroup();
    for (const line of lines) writer.write(new TextEncoder().encode(line));
  }
  world.relay.on("session.open", ({ subject }, handle) => subject === "first" && handle.reshape(SLOW));
  await using up = world.run("fetch");
  await using down = world.run("fetch", "--descending");
  await Promise.all([up, down].map(({ stdout }) => stdout.until(/:/)));
  await world.last(60);
  for (const [command, order] of [[up, groups], [down, groups.toReversed()]]) {
    const { code, stdout, stderr } = await command.exited;
    assert.match(stderr, /going on with the new one/);
    assert.deepEqual([code, stdout.split(/\s+/)], [0, [...order.flat().map((line) => line.trim()), ""]]);
  }
});
