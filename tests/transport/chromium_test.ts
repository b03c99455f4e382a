import assert from "node:assert/strict";
import { StreamError } from "../../lib/transport/mod.ts";
import { browserTest, openPage } from "../support/browser.ts";
import { certificate, readAll, readText, serve, utf8, writeAll } from "./loopback.ts";

/** Opens `globalThis.wt` in the page, and gives its protocol or the name of the error. */
function connect(page, url, protocols = ["moqt-19", "moqt-20", "moqt-21"]) {
  return page.evaluate(([url, protocols, sha256]) => {
    const serverCertificateHashes = [{ algorithm: "sha-256", value: Uint8Array.fromHex(sha256) }];
    globalThis.wt = new WebTransport(url, { protocols, serverCertificateHashes });
    globalThis.next = async (readable) => {
      const reader = readable.getReader();
      const { value } = await reader.read();
      reader.releaseLock();
      return value;
    };
    globalThis.ended = wt.closed.catch((error) => error.message);
    return wt.ready.then(() => wt.protocol, (error) => error.name);
  }, [url.href, protocols, certificate.sha256]);
}

browserTest("Chromium speaks WebTransport to localhost", async (browser, { step }) => {
  await using site = serve();
  const page = await openPage(browser);
  const protocol = await connect(page, site.url("https"));
  const session = await site.accept();

  await step("the server's preference, the path and the origin are known", () => {
    assert.deepEqual([protocol, session.protocol], ["moqt-21", "moqt-21"]);
    assert.deepEqual([session.path, session.origin], ["/room?jwt=secret", new URL(page.url()).origin]);
  });

  await step("its streams of both kinds arrive", async () => {
    const answer = page.evaluate(async () => {
      await new Blob(["x".repeat(300_000)]).stream().pipeTo(await wt.createUnidirectionalStream());
      const { readable, writable } = await wt.createBidirectionalStream();
      await new Blob(["question"]).stream().pipeTo(writable);
      return new Response(readable).text();
    });
    assert.equal(await readText(await session.acceptUni()), "x".repeat(300_000));
    const { send, receive } = await session.acceptBidi();
    assert.equal(await readText(receive), "question");
    await writeAll(send, "answer");
    assert.equal(await answer, "answer");
  });

  await step("it gets our streams of both kinds", async () => {
    await writeAll(await session.openUni(0), "one way");
    const { send, receive } = await session.openBidi(0);
    await writeAll(send, "echo");
    const text = await page.evaluate(async () => {
      const { readable, writable } = await next(wt.incomingBidirectionalStreams);
      await readable.pipeTo(writable);
      return new Response(await next(wt.incomingUnidirectionalStreams)).text();
    });
    assert.deepEqual([text, await readText(receive)], ["one way", "echo"]);
  });

  await step("datagrams pass both ways", async () => {
    const echo = page.evaluate(async () => {
      const writable = wt.datagrams.createWritable?.() ?? wt.datagrams.writable;
      await writable.getWriter().write(Uint8Array.of(1, 2, 3));
      return [...await next(wt.datagrams.readable)];
    });
    assert.ok(session.sendDatagram(await session.readDatagram()));
    assert.deepEqual(await echo, [1, 2, 3]);
  });

  await step("its reset and its STOP_SENDING carry their codes", async () => {
    const { send, receive } = await session.openBidi(0);
    await send.write(utf8("x"));
    const stopped = new Promise((resolve) => send.onStop(resolve));
    await page.evaluate(async () => {
      const { readable, writable } = await next(wt.incomingBidirectionalStreams);
      await writable.abort(new WebTransportError({ streamErrorCode: 18 }));
      await readable.cancel(new WebTransportError({ streamErrorCode: 200 }));
    });
    await assert.rejects(readAll(receive), new StreamError(18));
    assert.equal(await stopped, 200);
  });

  await step("it answers more receipts than it allows streams", async () => {
    const answers = await Promise.all(Array.from({ length: 250 }, () => session.receipt()));
    assert.deepEqual(answers, Array(250).fill(true));
  });

  await step("it learns our close code and reason", async () => {
    session.close(0x12, "schluß");
    assert.deepEqual(await page.evaluate("ended"), { closeCode: 0x12, reason: "schluß" });
  });

  await step("it learns them from a session that is closed as soon as it opens", async () => {
    await using strict = serve({ onConnection: (connection) => connection.close(2, "no token") });
    await connect(page, strict.url("https"));
    assert.deepEqual(await page.evaluate("ended"), { closeCode: 2, reason: "no token" });
  });

  await step("we learn its close code and reason, and its streams fail as closed", async () => {
    await connect(page, site.url("https", "127.0.0.1"));
    const second = await site.accept();
    const { receive } = await second.openBidi(0);
    const failed = assert.rejects(receive.read(), { name: "ClosedError" });
    await page.evaluate(async () => {
      await next(wt.incomingBidirectionalStreams);
      wt.close({ closeCode: 77, reason: "leaving" });
    });
    assert.deepEqual(await second.closed, { code: 77, reason: "leaving", local: false });
    assert.deepEqual(await page.evaluate("ended"), { closeCode: 77, reason: "leaving" });
    await failed;
  });

  await step("without an offer it gets the draft in its URL", async () => {
    await using other = serve();
    assert.equal(await connect(page, new URL("?draft=20", other.url("https")), []), "");
    assert.equal((await other.accept()).protocol, "moqt-20");
  });

  await step("it is refused without a protocol in common", async () => {
    assert.equal(await connect(page, site.url("https"), ["chat"]), "WebTransportError");
  });
});
