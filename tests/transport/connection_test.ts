import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { randomBytes } from "node:crypto";
import { ClosedError, LOWEST_ORDER, StreamError } from "../../lib/transport/mod.ts";
import { ENGINE } from "../support/cli.ts";
import {
  IN_PROCESS,
  pair,
  readAll,
  readText,
  SCHEMES,
  sleep,
  spawnChild,
  THREAD,
  utf8,
  WEBSOCKET_SCHEMES,
  writeAll,
} from "./loopback.ts";

/** More than a stream's window, so that the write blocks until the peer reads. */
const FLOOD = new Uint8Array(4 << 20);

for (const scheme of [...SCHEMES, ...WEBSOCKET_SCHEMES, IN_PROCESS, THREAD]) {
  const inMemory = scheme === IN_PROCESS || scheme === THREAD;
  const onQuinn = SCHEMES.includes(scheme) && ENGINE === "quinn";
  // A client's QUIC is always Deno's.
  const resets = { client: !SCHEMES.includes(scheme), server: !SCHEMES.includes(scheme) || onQuinn };
  const test = (name, fn, options) =>
    Deno.test(`Over ${scheme}://, ${name}`, async () => {
      await using link = await pair(scheme, options);
      await fn(link);
    });

  test("a connection describes itself", ({ client, server }) => {
    for (const [role, end] of Object.entries({ client, server })) {
      assert.equal(
        end.kind,
        inMemory ? "memory" : { moqt: "quic", https: "webtransport" }[scheme] ?? "websocket",
      );
      assert.equal(end.scheme ?? (inMemory ? scheme : "moqt"), scheme);
      assert.equal(end.protocol, "moqt-22");
      assert.equal(end.resets, resets[role]);
      assert.equal(end.path, scheme === "moqt" ? undefined : "/room?jwt=secret");
      assert.equal("receipt" in end, scheme !== "moqt" || resets[role]);
      assert.equal(end.networkPath !== undefined, onQuinn && end === server);
    }
    assert.match(server.remoteHost, inMemory ? /^in-process$/ : /^(127\.0\.0\.1|::1)$/);
  });

  test("streams of both kinds carry bytes both ways", async ({ client, server }) => {
    for (const [from, to] of [[client, server], [server, client]]) {
      await writeAll(await from.openUni(0), "one way");
      assert.equal(await readText(await to.acceptUni()), "one way");

      const near = await from.openBidi(0);
      await writeAll(near.send, "question");
      const far = await to.acceptBidi();
      assert.equal(await readText(far.receive), "question");
      await writeAll(far.send, "answer");
      assert.equal(await readText(near.receive), "answer");
    }
  });

  test("streams that share their bytes each deliver them whole", async ({ client, server }) => {
    const bytes = new Uint8Array(randomBytes(2_000_003)).subarray(3);
    const reads = [];
    for (let i = 0; i < 3; i++) {
      const stream = await server.openUni(i);
      stream.write(bytes);
      stream.finish();
      reads.push(readAll(await client.acceptUni()));
    }
    for (const copy of await Promise.all(reads)) assert.equal(Buffer.compare(copy, bytes), 0);
  }, { congestion: "bbr" });

  test("streams are accepted in order, however long they wait", async ({ client, server }) => {
    for (let i = 0; i < 600; i++) await writeAll(await client.openUni(0), String(i));
    await sleep(50);
    for (let i = 0; i < 600; i++) assert.equal(await readText(await server.acceptUni()), String(i));
  });

  test("opening waits for credit, and finished streams return it", async ({ client, server }) => {
    const writing = (async () => {
      for (let i = 0; i < 50; i++) await writeAll(await client.openUni(0), "x");
    })();
    for (let i = 0; i < 50; i++) await readAll(await server.acceptUni());
    await writing;
  }, { limits: { streams: 4 } });

  test("datagrams pass both ways unless they are too large", async ({ client, server }) => {
    for (const [from, to] of [[client, server], [server, client]]) {
      // QMux learns the peer's limit a moment after it opens.
      while (from.maxDatagramSize === 0) await sleep(1);
      assert.equal(from.sendDatagram(new Uint8Array(70_000)), false);
      assert.equal(from.sendDatagram(utf8("ping")), true);
      assert.deepEqual(await to.readDatagram(), utf8("ping"));
    }
  });

  for (const [from, to] of [["client", "server"], ["server", "client"]]) {
    test(`the ${from}'s reset arrives ${resets[from] ? "with its code" : "as FIN"}`, async (link) => {
      const stream = await link[from].openUni(0);
      await stream.write(utf8("partial"));
      const incoming = await link[to].acceptUni();
      stream.reset(65);
      if (resets[from]) await assert.rejects(readText(incoming), new StreamError(65));
      else assert.equal(await readText(incoming), "partial");
    });

    test(`the ${to}'s STOP_SENDING is noticed on a stream that is not being written`, async (link) => {
      const stream = await link[from].openUni(0);
      const stopped = new Promise((resolve) => stream.onStop(resolve));
      await stream.write(utf8("x"));
      (await link[to].acceptUni()).stop(3);
      assert.equal(await stopped, resets[to] ? 3 : 0);
      await assert.rejects(stream.write(utf8("y")), StreamError);
      stream.setOrder(1);
      stream.finish();
    });
  }

  test("STOP_SENDING fails a blocked write and those behind it", async ({ client, server }) => {
    const stream = await server.openUni(0);
    const stopped = new Promise((resolve) => stream.onStop(resolve));
    const writes = [FLOOD, FLOOD].map((bytes) => assert.rejects(stream.write(bytes), StreamError));
    (await client.acceptUni()).stop(0);
    await Promise.all([...writes, stopped]);
  });

  test("stopping ends a pending read, and the next byte releases the frame", async ({ client, server }) => {
    const stream = await server.openUni(0);
    await stream.write(utf8("x"));
    const incoming = await client.acceptUni();
    await incoming.read();
    const pending = incoming.read();
    await sleep(10);
    incoming.stop(0);
    assert.equal(await pending, null);
    assert.equal(await incoming.read(), null);
    // Where the frame has left already, this write is the first to fail.
    await stream.write(utf8("y")).catch((error) => assert.ok(error instanceof StreamError));
    await new Promise((resolve) => stream.onStop(resolve));
  });

  for (const [closer, other] of [["client", "server"], ["server", "client"]]) {
    test(`the ${closer}'s close carries its code and ends all that waits`, async (link) => {
      const waits = [];
      for (const [end, peer] of [[link.client, link.server], [link.server, link.client]]) {
        const { send, receive } = await end.openBidi(0);
        // An end that is closing reads and drops what comes, so one flood may get through.
        const flood = async () => {
          while (true) await send.write(FLOOD);
        };
        waits.push(
          assert.rejects(flood(), ClosedError),
          assert.rejects(receive.read(), ClosedError),
        );
        await peer.acceptBidi();
        // Deno loses the close of a congested connection, so wait until the flood has filled its window.
        await writeAll(await end.openUni(LOWEST_ORDER), "last");
        await readAll(await peer.acceptUni());
      }
      const nulls = [link.client, link.server].flatMap((
        e,
      ) => [e.acceptUni(), e.acceptBidi(), e.readDatagram()]);

      link[closer].close(0x12, "schluß");
      link[closer].close(1, "too late");
      assert.equal(link[closer].sendDatagram(utf8("x")), false);
      await assert.rejects(link[closer].openUni(0), ClosedError);
      assert.deepEqual(await link[other].closed, { code: 0x12, reason: "schluß", local: false });
      assert.deepEqual(await link[closer].closed, { code: 0x12, reason: "schluß", local: true });
      await assert.rejects(link[other].openBidi(0), ClosedError);
      assert.deepEqual(await Promise.all(nulls), Array(6).fill(null));
      await Promise.all(waits);
    });
  }
}

Deno.test("The garbage collector ends no open stream and no listener", async () => {
  const { stdout } = await spawnChild("collector").output();
  assert.equal(new TextDecoder().decode(stdout), "moqt open\nhttps open\n");
});
