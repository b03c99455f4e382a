import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { yieldTurn } from "../../lib/event_loop.ts";
import { ClosedError, StreamError } from "../../lib/transport/mod.ts";
import { portConnection } from "../../lib/transport/thread/mod.ts";
import { pair, readAll, readText, THREAD, utf8, writeAll } from "./loopback.ts";

const TERMS = { protocol: "moqt-22", path: "/" };

const isPending = (promise) => Promise.race([promise.then(() => false), yieldTurn().then(() => true)]);

function echoThread() {
  const worker = new Worker(new URL("echo_thread.ts", import.meta.url), { type: "module" });
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(port2, [port2]);
  const connection = portConnection(port1, TERMS);
  return {
    worker,
    connection,
    [Symbol.dispose]() {
      connection.close(0, "");
      worker.terminate();
    },
  };
}

Deno.test("Streams larger than their window come back whole from another thread", async () => {
  using thread = echoThread();
  await Promise.all([1, 70_000, 5_000_001].map(async (length) => {
    const bytes = new Uint8Array(randomBytes(length));
    const { send, receive } = await thread.connection.openBidi(0);
    for (let at = 0; at < length; at += 30_011) send.write(bytes.subarray(at, at + 30_011));
    send.finish();
    assert.equal(Buffer.compare(await readAll(receive), bytes), 0);
  }));
});

Deno.test("A thread that is terminated is a lost connection", async () => {
  using thread = echoThread();
  const { connection, worker } = thread;
  const read = assert.rejects((await connection.openBidi(0)).receive.read(), ClosedError);
  assert.equal(await connection.receipt(), true);
  worker.terminate();
  assert.deepEqual(await connection.closed, { reason: "the other thread has gone", local: false });
  assert.equal(await connection.receipt(), false);
  await read;
});

Deno.test("A thread that was sent its port learns that the other end has gone", async () => {
  const worker = new Worker(new URL("echo_thread.ts", import.meta.url), { type: "module" });
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(port2, [port2]);
  port1.close();
  const { data } = await new Promise((resolve) => worker.onmessage = resolve);
  worker.terminate();
  assert.deepEqual(data, { reason: "the other thread has gone", local: false });
});

Deno.test("Between threads, the frames of one run of microtasks share a message, and a short stream gets no answer", async () => {
  const [near, far] = [new MessageChannel(), new MessageChannel()];
  const [client, server] = [near, far].map(({ port1 }) => portConnection(port1, TERMS));
  const messages = { toServer: 0, toClient: 0 };
  near.port2.onmessage = ({ data }) => (messages.toServer++, far.port2.postMessage(data));
  far.port2.onmessage = ({ data }) => (messages.toClient++, near.port2.postMessage(data));
  await yieldTurn();
  for (let i = 0; i < 10_000; i++) await writeAll(await client.openUni(0), String(i));
  for (let i = 0; i < 10_000; i++) assert.equal(await readText(await server.acceptUni()), String(i));
  await yieldTurn();
  server.close(0, "");
  await client.closed;
  for (const { port2 } of [near, far]) port2.close();
  assert.deepEqual(messages, { toServer: 1, toClient: 1 });
});

Deno.test("Between threads, an unread stream holds back only itself, and a reset follows what was taken", async () => {
  await using link = await pair(THREAD);
  const { client, server } = link;
  const stream = await client.openUni(0);
  await stream.write(new Uint8Array(2 ** 20));
  const blocked = assert.rejects(stream.write(utf8("more")), ClosedError);
  await writeAll(await client.openUni(0), "other");
  const incoming = await server.acceptUni();
  assert.equal(await readText(await server.acceptUni()), "other");
  assert.ok(await isPending(blocked));
  stream.reset(7);
  await blocked;
  await client.receipt();
  assert.equal((await incoming.read()).length, 2 ** 20);
  await assert.rejects(incoming.read(), new StreamError(7));
});

Deno.test("Between threads, datagrams are lost while 4,096 are unread, and pass again once those are read", async () => {
  await using link = await pair(THREAD);
  const { client, server } = link;
  for (let round = 0; round < 3; round++) {
    for (let i = 0; i < 5000; i++) client.sendDatagram(utf8(`${round}/${i}`));
    for (let i = 0; i < 4096; i++) assert.deepEqual(await server.readDatagram(), utf8(`${round}/${i}`));
    await server.receipt();
  }
});
