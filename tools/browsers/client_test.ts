import assert from "node:assert/strict";
import { serve } from "../../tests/support/cli.ts";
import { NAMES } from "./client_cases.ts";
import { loadCases } from "./client_page.ts";
import { firewall } from "./firewall.ts";
import { chromium, firefox, INSECURE_HOST, testIn, webkit } from "./launchers/mod.ts";

const [SIMPLEST] = NAMES.anyRelay;

const start = () => serve(["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"], { lifetime: 300_000 });

for (
  const [launcher, usual] of [[chromium, "webtransport"], [firefox, "webtransport"], [webkit, "websocket"]]
) {
  testIn(launcher, "runs the client library", async (browser, test) => {
    await using relay = await start();
    const run = await loadCases(browser);
    const places = new Map([["websocket", relay.http.replace("http", "ws")], [usual, relay.https]]);
    for (const [transport, url] of places) {
      for (const name of [...NAMES.anyRelay, ...NAMES.fullRelay]) {
        await test.step(`over ${transport}, ${name}`, async () =>
          assert.equal(await run(name, { url }), transport));
      }
    }
  });
}

testIn(chromium, "runs the client library where WebTransport cannot be had", async (browser) => {
  await using relay = await start();
  using wall = await firewall({
    udp: Number(new URL(relay.https).port),
    http: Number(new URL(relay.http).port),
  });
  let run = await loadCases(browser);
  assert.equal(await run(SIMPLEST, { url: wall.origin.replace("http", "https") }), "websocket");
  await assert.rejects(run(SIMPLEST, { url: `${relay.moqt}?jwt=secret` }), /no raw QUIC/);
  await assert.rejects(
    run(SIMPLEST, { url: "https://127.0.0.1:1/?jwt=secret" }),
    /^(?!.*secret).*cannot connect/s,
  );

  run = await loadCases(browser, INSECURE_HOST);
  assert.equal(await run(SIMPLEST, { url: relay.https }), "websocket");
});
