/** The codes of resets, STOP_SENDING and closes, between Chromium's own WebTransport and the quinn engine. */

import assert from "node:assert/strict";
import { systemClock, within } from "../../../lib/clock.ts";
import { connect } from "../../../lib/mod.ts";
import { StreamError } from "../../../lib/transport/mod.ts";
import { draftOf, encodeMessage, ResetCode, SessionCode } from "../../../lib/wire/mod.ts";
import { openPage } from "../../../tests/support/browser.ts";
import { serve } from "../../../tests/support/cli.ts";
import { folderWith } from "../../../tests/support/folder.ts";
import { certificate, readAll, serve as listen, utf8 } from "../../../tests/transport/loopback.ts";
import { until } from "../until.ts";
import { quinnBrowserTest } from "./only.ts";

/** HTTP/3 reserves every 31st code, which WebTransport's mapping steps over between 29 and 30. */
const CODES = [0, 2, 29, 30, 0x12345, 0xffff_ffff];

/** Chromium's WebTransportError clamps the code that a page gives it to one byte. */
const PAGE_CODES = [0, 2, 29, 30, 0xff];

const PATIENCE_MS = 30_000;

/** A profile under which only the first Objects are in time. */
const TRICKLE = `
[[bucket]]
name = "trickle"
rate = "1kbit/s"
burst = "1KiB"
[[class]]
name = "all"
bucket = "trickle"
`;

const streamError = (streamErrorCode) => ({ name: "WebTransportError", source: "stream", streamErrorCode });

/** Fails, where a lost frame would leave the test waiting for ever. */
async function soon(promise) {
  const outcome = await within(systemClock, PATIENCE_MS, promise.then((value) => ({ value })));
  return outcome ? outcome.value : assert.fail("nothing came");
}

/** Gives a function that calls the exports of `codes_page.ts` in a new page. */
async function pageIn(browser) {
  const page = await openPage(browser, { bundle: new URL("codes_page.ts", import.meta.url) });
  return (name, ...args) => soon(page.evaluate(`bundle.${name}(...${JSON.stringify(args)})`));
}

quinnBrowserTest("Chromium and a listener on quinn learn each other's codes", async (browser, { step }) => {
  await using site = listen();
  const chromium = await pageIn(browser);
  const join = async () => {
    await chromium("connect", { url: site.url("https").href, fingerprint: certificate.sha256 });
    return await site.accept();
  };
  let session = await join();

  /** Opens a stream of which Chromium has read something. A reset before that would hide the stream from the page. */
  const begin = async (kind) => {
    const stream = kind === "uni" ? { send: await session.openUni(0) } : await session.openBidi(0);
    await stream.send.write(utf8("x"));
    await chromium("accept", kind);
    return stream;
  };

  await step("Chromium sees the code of a reset", async () => {
    for (const kind of ["uni", "bidi"]) {
      for (const code of CODES) {
        (await begin(kind)).send.reset(code);
        assert.deepEqual(await chromium("drain"), streamError(code));
      }
    }
  });

  await step("a reset withdraws what waits for Chromium to read, and the FIN behind it", async () => {
    const { send } = await begin("uni");
    // This is more than Chromium's flow control lets through unread.
    send.write(new Uint8Array(32e6)).catch(() => {});
    send.finish();
    await chromium("read");
    send.reset(5);
    assert.deepEqual(await chromium("drain"), streamError(5));
  });

  await step("Chromium sees the code of STOP_SENDING", async () => {
    for (const code of CODES) {
      (await begin("bidi")).receive.stop(code);
      assert.deepEqual(await chromium("stopped"), streamError(code));
    }
  });

  await step("the listener sees the code of Chromium's reset", async () => {
    for (const code of PAGE_CODES) {
      await chromium("open", "uni", "00");
      const receive = await soon(session.acceptUni());
      await chromium("reset", code);
      await assert.rejects(soon(readAll(receive)), new StreamError(code));
    }
  });

  await step("the listener sees the code of Chromium's STOP_SENDING, with nothing to write", async () => {
    for (const code of PAGE_CODES) {
      const { send } = await begin("uni");
      const stopped = new Promise((resolve) => send.onStop(resolve));
      await chromium("stop", code);
      assert.equal(await soon(stopped), code);
      await assert.rejects(send.write(utf8("y")), new StreamError(code));
    }
  });

  await step("Chromium sees the code and reason of a close, with a stream blocked", async () => {
    (await begin("uni")).send.write(new Uint8Array(8e6)).catch(() => {});
    session.close(0x12, "schluß");
    assert.deepEqual(await chromium("ending"), { closeCode: 0x12, reason: "schluß" });
  });

  await step("Chromium's tab outlives a close that comes between two resets", async () => {
    for (let round = 0; round < 10; round++) {
      session = await join();
      const streams = [await begin("bidi"), await begin("uni"), await begin("uni"), await begin("uni")];
      for (const { send } of streams.slice(0, 3)) send.reset(1);
      streams[0].receive.stop(1);
      session.close(3, "bye");
      streams[3].send.reset(1);
      assert.deepEqual(await chromium("ending"), { closeCode: 3, reason: "bye" });
    }
  });

  await step("the listener sees those of Chromium's close", async () => {
    const second = await join();
    await chromium("close", 77, "leaving");
    assert.deepEqual(await soon(second.closed), { code: 77, reason: "leaving", local: false });
  });
});

quinnBrowserTest("Chromium sees the draft's codes from a relay on quinn", async (browser, { step }) => {
  await using stack = new AsyncDisposableStack();
  const folder = stack.use(folderWith());
  await Deno.writeTextFile(folder.at("trickle.toml"), TRICKLE);
  const relay = stack.use(await serve(["--profile", folder.at("trickle.toml")], { lifetime: 180_000 }));
  const { fingerprint } = relay;
  const publisher = stack.adopt(await connect(relay.moqt, { fingerprint }), (client) => client.close());
  const writer = await publisher.publish("room", "video");
  const viewer = async () =>
    (await (await fetch(`${relay.http}/api/sessions`)).json()).find(({ transport }) =>
      transport === "webtransport"
    );

  const chromium = await pageIn(browser);
  const send = (kind, message) => chromium("open", kind, encodeMessage(message, draftOf("moqt-22")).toHex());
  const subscribe = async (id, params) => {
    await send("bidi", { kind: "SUBSCRIBE", id, track: { namespace: ["room"], name: "video" }, params });
    await chromium("read");
  };
  await chromium("connect", { url: relay.https, fingerprint });
  await send("uni", { kind: "SETUP" });
  await chromium("accept", "uni");

  await step("a subscription that Chromium cancels is reset with CANCELLED", async () => {
    await subscribe(0, {});
    await chromium("reset", ResetCode.CANCELLED);
    assert.deepEqual(await chromium("drain"), streamError(ResetCode.CANCELLED));
  });

  await step("a Subgroup whose Objects are late is reset with DELIVERY_TIMEOUT", async () => {
    await subscribe(2, { objectTimeout: 500 });
    writer.write(new Uint8Array(100));
    await chromium("accept", "uni");
    for (let count = 0; count < 3; count++) writer.write(new Uint8Array(5000));
    assert.deepEqual(await chromium("drain"), streamError(ResetCode.DELIVERY_TIMEOUT));
  });

  await step("a session that the operator closes ends with UNAUTHORIZED and the reason", async () => {
    const { id } = await until(viewer, Boolean);
    await (await fetch(`${relay.http}/api/sessions/${id}?reason=unpaid`, { method: "DELETE" })).text();
    const { closeCode, reason } = await chromium("ending");
    assert.equal(closeCode, SessionCode.UNAUTHORIZED);
    assert.match(reason, /unpaid/);
  });
});
