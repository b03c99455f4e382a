import assert from "node:assert/strict";
import { yieldTurn } from "../../lib/event_loop.ts";
import { inProcessPair } from "../../lib/transport/in_process.ts";
import { ClosedError, StreamError } from "../../lib/transport/mod.ts";
import { readAll } from "./loopback.ts";

const pair = (streams = 10) => inProcessPair({ protocol: "moqt-22", path: "/", streams });

const isPending = (promise) => Promise.race([promise.then(() => false), yieldTurn().then(() => true)]);

Deno.test("In the process, a write waits for its reader, who gets a copy", async () => {
  const { client, server } = pair();
  const bytes = new Uint8Array(2 ** 20).fill(1);
  const stream = await client.openUni(0);
  const write = stream.write(bytes);
  stream.finish();
  assert.ok(await isPending(write));
  const incoming = await server.acceptUni();
  const first = (await incoming.read()).fill(0);
  assert.ok(await isPending(write));
  assert.equal(first.length + (await readAll(incoming)).length, bytes.length);
  await write;
  assert.ok(bytes.every((byte) => byte === 1));
});

Deno.test("In the process, a reset fails a blocked write, and each way of ending returns credit", async () => {
  const { client, server } = pair(1);
  const first = await client.openUni(0);
  const write = assert.rejects(first.write(new Uint8Array(2 ** 20)), ClosedError);
  const second = client.openUni(0);
  assert.ok(await isPending(second));
  first.reset(3);
  await write;
  await assert.rejects((await server.acceptUni()).read(), new StreamError(3));
  await second;
  (await server.acceptUni()).stop(0);
  await client.openUni(0);
  const starved = assert.rejects(client.openUni(0), ClosedError);
  server.close(0, "");
  await starved;
});
