import assert from "node:assert/strict";
import { LOWEST_ORDER, StreamError } from "../../lib/transport/mod.ts";
import { pair, readAll, readText, serveWebSockets, sleep, utf8, writeAll } from "./loopback.ts";

/** More than a stream's window, so that the write blocks until the peer reads. */
const FLOOD = new Uint8Array(4 << 20);

Deno.test("A reset overtakes a write that waits for credit, and returns the stream's credit", async () => {
  await using link = await pair("ws", { limits: { streams: 1 } });
  for (let round = 0; round < 3; round++) {
    const stream = await link.client.openUni(0);
    const refused = assert.rejects(stream.write(FLOOD));
    const incoming = await link.server.acceptUni();
    await link.client.receipt();
    stream.reset(7);
    await Promise.all([refused, link.client.receipt()]);
    await link.client.receipt();
    await assert.rejects(incoming.read(), new StreamError(7));
  }
});

Deno.test("A stream that waits for credit holds up no other", async () => {
  await using link = await pair("ws");
  (await link.server.openUni(9)).write(FLOOD).catch(() => {});
  await link.client.acceptUni();
  await writeAll(await link.server.openUni(0), "passed");
  assert.equal(await readText(await link.client.acceptUni()), "passed");
});

Deno.test("Streams leave in their send order, which can change while they wait", async () => {
  await using link = await pair("ws");
  const streams = await Promise.all([1, 3, 2, 0].map((order) => link.server.openUni(order)));
  streams.forEach((stream, index) => {
    stream.write(utf8(String(index)));
    stream.finish();
  });
  streams[3].setOrder(4);
  let arrived = "";
  for (const _ of streams) arrived += await readText(await link.client.acceptUni());
  assert.equal(arrived, "3120");
});

Deno.test("A receipt comes back after all data, and one of a higher order overtakes it", async () => {
  await using link = await pair("ws");
  const stream = await link.server.openUni(LOWEST_ORDER + 1);
  const events = [];
  const written = stream.write(new Uint8Array(900_000)).then(() => events.push("written"));
  const [last, first] = [link.server.receipt(), link.server.receipt(0)];
  await Promise.all([written, last.then((answered) => events.push(answered))]);
  assert.deepEqual([await first, events], [true, ["written", true]]);
  link.server.close(0, "");
  assert.equal(await link.server.receipt(), false);
});

Deno.test("Finished streams that are not read keep their credit", async () => {
  await using link = await pair("ws", { limits: { streams: 4 } });
  let opened = 0;
  (async () => {
    for (; opened < 100; opened++) await writeAll(await link.client.openUni(0), "x");
  })().catch(() => {});
  const held = [];
  (async () => {
    for (let stream; (stream = await link.server.acceptUni());) held.push(stream);
  })();
  while (held.length < 4) await sleep(1);
  for (let round = 0; round < 10; round++) await link.client.receipt();
  assert.ok(held.length === 4 && opened <= 8, `${held.length} held, ${opened} opened`);
  await readAll(held[0]);
  while (held.length < 5) await sleep(1);
});

Deno.test("Ten thousand streams that are reset or stopped leave the connection working", async () => {
  await using link = await pair("ws", { limits: { streams: 100 } });
  const reading = (async () => {
    for (let index = 0; index < 10_000; index++) {
      const stream = await link.server.acceptUni();
      if (index % 2) stream.stop(1);
      else await assert.rejects(readAll(stream), StreamError);
    }
  })();
  for (let index = 0; index < 10_000; index++) {
    const stream = await link.client.openUni(0);
    await stream.write(utf8("x"));
    if (index % 2 === 0) stream.reset(2);
  }
  await reading;
  await writeAll(await link.client.openUni(0), "still here");
  assert.equal(await readText(await link.server.acceptUni()), "still here");
});

Deno.test("Each refusal of a WebSocket names its cause and hides the token", async () => {
  await using plain = await serveWebSockets("ws");
  await using secure = await serveWebSockets("wss");
  const refusals = [
    [() => plain.dial("ws", { protocols: ["moqt-1"] }), /no protocol in common.* moqt-1$/],
    [() => plain.dial("wss"), /use ws:/],
    [() => secure.dial("ws"), /cannot connect/],
    [() => secure.dial("wss", { fingerprint: "0".repeat(64) }), /does not match the fingerprint/],
    [() => secure.dial("wss", { fingerprint: undefined }), /not trusted.*--ca FILE/],
  ];
  for (const [attempt, cause] of refusals) {
    await assert.rejects(attempt, ({ message }) => {
      assert.match(message, cause);
      return !/secret|\n/.test(message);
    });
  }
  await plain.listener.close();
  await assert.rejects(plain.dial("ws"), /nothing is listening/);
});
