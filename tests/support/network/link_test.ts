import assert from "node:assert/strict";
import { ClosedError } from "../../../lib/transport/connection.ts";
import { memoryLink } from "./link.ts";
import { VirtualClock } from "./virtual_clock.ts";

const bytes = (length) => Uint8Array.from({ length }, (_, index) => index % 251);
const streamError = (code) => ({ name: "StreamError", code });

function setUp(options = {}) {
  const clock = new VirtualClock();
  const link = memoryLink(clock, options);
  return { clock, link, client: link.client, server: link.server };
}

/** A link with one stream from the client, whose first byte the server has read. */
async function withStream(options = {}) {
  const parts = setUp(options);
  const send = await parts.client.openUni(0);
  await send.write(bytes(1));
  const receive = await parts.clock.run(parts.server.acceptUni());
  await receive.read();
  return { ...parts, send, receive };
}

/** Shows a promise's state without waiting for it. */
function watch(promise) {
  const state = { settled: false };
  promise.then(
    (value) => Object.assign(state, { settled: true, value }),
    (error) => Object.assign(state, { settled: true, error }),
  );
  return state;
}

async function readAll(receive) {
  const chunks = [];
  for (let chunk; (chunk = await receive.read());) chunks.push(chunk);
  return Uint8Array.from(chunks.flatMap((chunk) => [...chunk]));
}

async function sendWhole(connection, data, order = 0) {
  const send = await connection.openUni(order);
  await send.write(data);
  send.finish();
}

/** When each of the next `count` streams ends. */
async function endTimes({ clock, server }, count) {
  const times = [];
  while (times.length < count) times.push(readAll(await server.acceptUni()).then(() => clock.now()));
  return Promise.all(times);
}

Deno.test("a request and its reply take one round trip and leave no timer behind", async () => {
  const { clock, client, server } = setUp({ delay: 20 });
  server.acceptBidi().then(async ({ send, receive }) => {
    await send.write(await readAll(receive));
    send.finish();
  });
  const { send, receive } = await client.openBidi(0);
  await send.write(bytes(5000));
  send.finish();
  assert.deepEqual(await clock.run(readAll(receive)), bytes(5000));
  assert.equal(clock.now(), 40);
  await clock.advance(40);
  assert.equal(clock.pending, 0);
});

Deno.test("reads are no longer than the slice and share no memory with the writer", async () => {
  const { clock, send, receive } = await withStream({ slice: 2 });
  const data = Uint8Array.of(1, 2, 3);
  await send.write(data);
  data.fill(9);
  assert.deepEqual(await clock.run(receive.read()), Uint8Array.of(1, 2));
  assert.deepEqual(await receive.read(), Uint8Array.of(3));
});

Deno.test("the higher send order goes first and equal orders share the rate", async () => {
  const parts = setUp({ rate: 240_000, delay: 0 });
  for (const order of [0, 0, 5]) sendWhole(parts.client, bytes(24_000), order);
  assert.deepEqual(await parts.clock.run(endTimes(parts, 3)), [290, 300, 100]);
});

Deno.test("setOrder moves bytes that are already queued", async () => {
  const parts = setUp({ rate: 240_000, delay: 0 });
  await sendWhole(parts.client, bytes(24_000), 1);
  const send = await parts.client.openUni(0);
  await send.write(bytes(24_000));
  send.setOrder(2);
  send.finish();
  assert.deepEqual(await parts.clock.run(endTimes(parts, 2)), [200, 100]);
});

Deno.test("a datagram overtakes stream data, and one that is too large is refused", async () => {
  const { clock, client, server } = setUp({ rate: 120_000 });
  await sendWhole(client, bytes(100_000), 99);
  assert.equal(client.sendDatagram(bytes(1201)), false);
  assert.equal(client.sendDatagram(bytes(1200)), true);
  assert.deepEqual(await clock.run(server.readDatagram()), bytes(1200));
  assert.equal(clock.now(), 11);
});

Deno.test("a change of rate applies in the middle of a packet, and 0 stalls the link", async () => {
  const parts = setUp({ rate: 1000, delay: 0 });
  await sendWhole(parts.client, bytes(2000));
  await parts.clock.advance(1000);
  parts.link.rate = 0;
  await parts.clock.advance(5000);
  parts.link.rate = 10_000;
  assert.deepEqual(await parts.clock.run(endTimes(parts, 1)), [6100]);
});

Deno.test("bytes stay in order when the delay falls", async () => {
  const { clock, link, send, receive } = await withStream({ delay: 100 });
  await send.write(Uint8Array.of(1));
  await clock.advance(10);
  link.delay = 1;
  await send.write(Uint8Array.of(2));
  send.finish();
  assert.deepEqual(await clock.run(readAll(receive)), Uint8Array.of(1, 2));
});

Deno.test("a write beyond the stream window waits until the peer reads", async () => {
  const { clock, send, receive } = await withStream({ streamWindow: 100 });
  await clock.run(send.write(bytes(100)));
  const write = watch(send.write(bytes(1)));
  await clock.advance(1000);
  assert.equal(write.settled, false);
  await receive.read();
  await clock.advance(1);
  assert.equal(write.settled, true);
});

Deno.test("streams share the connection buffer, and a reset frees its part", async () => {
  const { clock, client } = setUp({ connectionBuffer: 100, rate: 0 });
  const [first, second] = [await client.openUni(0), await client.openUni(0)];
  await first.write(bytes(100));
  const write = second.write(bytes(100));
  await assert.rejects(clock.run(write), /did not settle/);
  first.reset(1);
  await clock.run(write);
});

for (const rate of [Infinity, 50_000]) {
  Deno.test(`streams larger than every window arrive whole at a rate of ${rate}`, async () => {
    const { clock, client, server } = setUp({ rate, streamWindow: 3000, connectionBuffer: 5000, slice: 777 });
    for (const order of [1, 2, 3]) sendWhole(client, bytes(40_000), order);
    const reads = [];
    while (reads.length < 3) reads.push(readAll(await clock.run(server.acceptUni())));
    for (const data of await clock.run(Promise.all(reads))) assert.deepEqual(data, bytes(40_000));
  });
}

Deno.test("a silent stream surfaces, in its place, only when a later one carries something", async () => {
  const { clock, client, server } = setUp();
  const silent = await client.openUni(0);
  const first = watch(server.acceptUni());
  await clock.advance(100);
  assert.equal(first.settled, false);
  await sendWhole(client, bytes(2));
  await clock.advance(1);
  assert.deepEqual(await readAll(await server.acceptUni()), bytes(2));
  silent.finish();
  assert.equal(await clock.run(first.value.read()), null);
});

Deno.test("stream credit returns when the peer has read to the end, unless it is withheld", async () => {
  const { clock, link, client, send, receive } = await withStream({ maxStreams: 1 });
  const open = client.openUni(0);
  send.finish();
  await assert.rejects(clock.run(open), /did not settle/);
  link.returnsCredit = false;
  assert.equal(await receive.read(), null);
  await assert.rejects(clock.run(open), /did not settle/);
  link.returnsCredit = true;
  await clock.run(open);
});

Deno.test("credit for a bidirectional stream waits for both of the peer's halves", async () => {
  const { clock, client, server } = setUp({ maxStreams: 1 });
  (await client.openBidi(0)).send.finish();
  const { send, receive } = await clock.run(server.acceptBidi());
  await receive.read();
  const open = client.openBidi(0);
  await assert.rejects(clock.run(open), /did not settle/);
  send.finish();
  await clock.run(open);
});

Deno.test("a reset fails blocked writes and loses what the peer had not read", async () => {
  const { clock, send, receive } = await withStream({ streamWindow: 10 });
  const write = send.write(bytes(20));
  await clock.advance(10);
  send.reset(7);
  await assert.rejects(write, streamError(7));
  await clock.advance(1);
  await assert.rejects(receive.read(), streamError(7));
});

Deno.test("a reset after finish does nothing", async () => {
  const { clock, send, receive } = await withStream();
  await send.write(bytes(3));
  send.finish();
  send.reset(7);
  assert.deepEqual(await clock.run(readAll(receive)), bytes(3));
});

Deno.test("a stop ends the read, reaches the writer with its code and frees the stream", async () => {
  const { clock, client, send, receive } = await withStream({ maxStreams: 1 });
  const codes = [];
  send.onStop((code) => codes.push(code));
  const read = receive.read();
  receive.stop(9);
  assert.equal(await read, null);
  await clock.advance(1);
  assert.deepEqual(codes, [9]);
  await assert.rejects(send.write(bytes(1)), streamError(9));
  await clock.run(client.openUni(0));
  assert.equal(await receive.read(), null);
});

Deno.test("without resets, a reset is a FIN behind the blocked write", async () => {
  const { clock, client, send, receive } = await withStream({ resets: false, streamWindow: 10 });
  assert.equal(client.resets, false);
  const write = watch(send.write(bytes(50)));
  send.reset(7);
  await clock.advance(1000);
  assert.equal(write.settled, false);
  assert.deepEqual(await clock.run(readAll(receive)), bytes(50));
});

Deno.test("without resets, a stop has code 0, fails writes at once and is reported late", async () => {
  const { clock, send, receive } = await withStream({ resets: false });
  const stop = watch(new Promise((resolve) => send.onStop(resolve)));
  receive.stop(9);
  await clock.advance(1);
  await assert.rejects(send.write(bytes(1)), streamError(0));
  assert.equal(stop.settled, false);
  await clock.advance(500);
  assert.equal(stop.value, 0);
});

Deno.test("without resets, a stop during a read leaves only when more bytes arrive", async () => {
  const { clock, send, receive } = await withStream({ resets: false });
  const stop = new Promise((resolve) => send.onStop(resolve));
  const read = receive.read();
  receive.stop(9);
  assert.equal(await read, null);
  await assert.rejects(clock.run(stop), /did not settle/);
  await send.write(bytes(1));
  assert.equal(await clock.run(stop, 502), 0);
});

Deno.test("close loses unread bytes, ends every wait and tells the peer why", async () => {
  const { clock, client, server, send, receive } = await withStream({ maxStreams: 1, streamWindow: 10 });
  const failing = [send.write(bytes(50)), client.openUni(0)].map(watch);
  const ending = [server.acceptUni(), server.acceptBidi(), server.readDatagram()];
  await clock.advance(10);
  client.close(3, "bye");
  client.close(4, "again");
  assert.deepEqual(await client.closed, { code: 3, reason: "bye", local: true });
  assert.deepEqual(await clock.run(server.closed), { code: 3, reason: "bye", local: false });
  assert.ok(failing.every(({ error }) => error instanceof ClosedError));
  assert.deepEqual(await Promise.all(ending), [null, null, null]);
  await assert.rejects(receive.read(), ClosedError);
  assert.equal(client.sendDatagram(bytes(1)), false);
  assert.equal(clock.pending, 0);
});

Deno.test("close fails a write that waits for the connection buffer", async () => {
  const { client } = setUp({ connectionBuffer: 10 });
  await sendWhole(client, bytes(10));
  const write = (await client.openUni(0)).write(bytes(1));
  client.close(0, "");
  await assert.rejects(write, ClosedError);
});

Deno.test("close straight after a write loses it", async () => {
  const { clock, client, send, receive } = await withStream();
  await send.write(bytes(1));
  client.close(0, "");
  await assert.rejects(clock.run(receive.read()), ClosedError);
});

Deno.test("a severed link delivers nothing, and both ends notice after five seconds", async () => {
  const { clock, link, client, server, send, receive } = await withStream();
  await send.write(bytes(1));
  await clock.advance(0);
  const start = clock.now();
  link.sever();
  await assert.rejects(clock.run(receive.read()), ClosedError);
  for (const end of [client, server]) {
    assert.deepEqual(await end.closed, { reason: "timed out", local: false });
  }
  assert.equal(clock.now() - start, 5000);
});

Deno.test("a receipt comes a round trip after earlier bytes have left, and only if asked for", async () => {
  assert.equal("receipt" in setUp().client, false);
  const { clock, link, client } = setUp({ receipts: true, rate: 1000, delay: 20 });
  await sendWhole(client, bytes(999));
  assert.equal(await clock.run(client.receipt()), true);
  assert.equal(clock.now(), 1040);
  link.rate = 0;
  assert.equal(await clock.run(client.receipt()), false);
  const interrupted = client.receipt();
  client.close(0, "");
  assert.equal(await interrupted, false);
});
