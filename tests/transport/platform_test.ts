/** What the transport assumes of Deno. A failure after an upgrade names the workaround to look at again. */

import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { emptyWrite, readerOf, writerOf } from "../../lib/transport/quic/resources.ts";
import { peerCode } from "../../lib/transport/quic/stream_parent.ts";
import { rawPair, sleep, utf8 } from "./loopback.ts";

async function openStream({ client, server }) {
  const stream = await client.createUnidirectionalStream();
  const writer = stream.getWriter();
  await writer.write(utf8("x"));
  const reader = (await server.incomingUnidirectionalStreams.getReader().read()).value.getReader();
  await reader.read();
  return { stream, writer, reader };
}

async function untilStopped(stream) {
  for (;; await sleep(2)) {
    const error = await emptyWrite(stream).then(() => undefined, (error) => error);
    if (error) return error;
  }
}

Deno.test("Deno delivers an abort as FIN", async () => {
  using raw = await rawPair();
  const { writer, reader } = await openStream(raw);
  await writer.abort(new Error("reset"));
  assert.equal((await reader.read()).done, true);
});

Deno.test("Deno shows STOP_SENDING, with code 0, to an internal empty write and not to the writer", async () => {
  using raw = await rawPair();
  const { stream, writer, reader } = await openStream(raw);
  await reader.cancel(7);
  assert.equal(peerCode(await untilStopped(stream)), 0);
  await writer.write(new Uint8Array(0));
  assert.equal(await Promise.race([writer.closed, sleep(20).then(() => "open")]), "open");
});

Deno.test("Deno holds STOP_SENDING back while a read is pending", async () => {
  using raw = await rawPair();
  const { stream, writer, reader } = await openStream(raw);
  reader.read();
  await sleep(10);
  await reader.cancel();
  await sleep(100);
  await emptyWrite(stream);
  await writer.write(utf8("y"));
  await untilStopped(stream);
});

Deno.test("Deno sends the higher order first, so a receipt leaves last", async () => {
  using raw = await rawPair();
  const low = await raw.client.createUnidirectionalStream({ sendOrder: -(2 ** 31) });
  const high = await raw.client.createUnidirectionalStream({ sendOrder: 0 });
  const size = 500_000;
  await high.getWriter().write(new Uint8Array(size));
  await low.getWriter().write(utf8("x"));

  const incoming = raw.server.incomingUnidirectionalStreams.getReader();
  await (await incoming.read()).value.getReader().read();
  const { value } = await (await incoming.read()).value.getReader({ mode: "byob" }).read(
    new Uint8Array(size),
  );
  // A packet lost on the way leaves a gap, but the first flight is always there.
  assert.ok(value.length > 10_000);
});

Deno.test("Deno lets a stream's resource be written and read without the stream", async () => {
  using raw = await rawPair();
  const sending = await raw.client.createUnidirectionalStream();
  const writer = writerOf(sending);
  // The first two writes each exceed the stream's window, so Deno takes them in parts.
  const chunks = [2_000_000, 2_000_000, 10].map((size, index) => new Uint8Array(size).fill(index));
  const written = Promise.all([...chunks.map((chunk) => writer.write(chunk)), writer.close()]);

  const { value: receiving } = await raw.server.incomingUnidirectionalStreams.getReader().read();
  const reader = readerOf(receiving);
  const read = [];
  do read.push((await reader.read(new Uint8Array(65536))).value); while (read.at(-1).length > 0);
  await written;
  assert.ok(Buffer.concat(read).equals(Buffer.concat(chunks)));
  assert.deepEqual([sending.locked, receiving.locked], [false, false]);
});
