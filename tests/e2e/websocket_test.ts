import assert from "node:assert/strict";
import { serve, Sluice, sluice } from "../support/cli.ts";
import { folderWith } from "../support/folder.ts";

Deno.test("pub, sub and fetch work over ws:// and wss://, with tokens", async () => {
  using folder = folderWith({ "key.jwk": (await sluice(["keygen"])).stdout });
  const key = folder.at("key.jwk");
  const jwt = (await sluice(["token", "--key", key, "--publish", "room", "--subscribe", "room"])).stdout
    .trim();
  await using relay = await serve(["--https", "localhost:0", "--auth-key", key]);
  const [, ws, wss] = await relay.stdout.until(/(ws:\S+)\s.*(wss:\S+)\n/s);
  const track = ["room", "--track", "chat"];
  await using sub = new Sluice(["sub", `${wss}?jwt=${jwt}`, ...track]);
  await using pub = new Sluice(["pub", `${ws}?jwt=${jwt}`, ...track]);
  await pub.write("one\n");
  await sub.stdout.until(/one\n/);
  const [fetched, stranger] = await Promise.all([
    sluice(["fetch", `${ws}?jwt=${jwt}`, ...track]),
    sluice(["sub", `${ws}?jwt=forged`, ...track]),
  ]);
  assert.deepEqual([fetched.code, fetched.stdout], [0, "one\n"]);
  assert.deepEqual([stranger.code, /token/i.test(stranger.stderr)], [1, true]);
  await pub.write("two\n");
  assert.equal((await pub.finish()).code, 0);
  const { code, stdout } = await sub.exited;
  assert.deepEqual([code, stdout], [0, "one\ntwo\n"]);
  assert.ok(!relay.stderr.text.includes(jwt));
});

Deno.test("A configuration file turns WebSocket off with a word or a boolean", async () => {
  await Promise.all(['"off"', "false"].map(async (value) => {
    using folder = folderWith({ "sluice.toml": `websocket = ${value}` });
    await using relay = await serve(["--config", folder.at("sluice.toml")]);
    assert.equal((await (await fetch(`${relay.http}/relay.json`)).json()).websocket, false);
  }));
});
