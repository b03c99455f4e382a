import assert from "node:assert/strict";
import { plays, says, showsNetwork } from "./dashboard.ts";
import { firewall } from "./firewall.ts";
import { chromium, chromiumWith, INSECURE_HOST, testIn } from "./launchers/mod.ts";
import { freePort } from "./ports.ts";
import { shakaPlays } from "./shaka/shaka.ts";
import { stage } from "./stage.ts";

testIn(chromium, "plays a broadcast", async (browser, test) => {
  const port = freePort();
  await using site = await stage(["--listen", `127.0.0.1:${port}`, "--https", `127.0.0.1:${port}`]);

  await test.step("over WebTransport", async () => {
    await browser.open(`${site.origin}/?broadcast=demo`);
    await plays(browser, site, { over: "WebTransport" });
    await showsNetwork(browser);
  });

  await test.step("over WebSocket when UDP is dropped", async () => {
    using wall = await firewall(site.ports);
    await browser.open(`${wall.origin}/?broadcast=demo`);
    await plays(browser, site, { over: "WebSocket" });
    assert.ok(wall.dropped > 0);
  });

  await test.step("over both transports from one URL, when HTTPS has the number of the UDP port", async () => {
    const url = `https://127.0.0.1:${port}/?broadcast=demo`;
    await browser.open(url);
    await plays(browser, site, { over: "WebTransport" });
    await browser.open(`${url}&transport=websocket`);
    await plays(browser, site, { over: "WebSocket" });
  });

  await test.step("in Shaka, over WebTransport at drafts 22 and 18", async () => {
    for (const draft of [22, 18]) await shakaPlays(browser, site, { over: "webtransport", draft });
  });

  await test.step("in Shaka, over WebSocket on a page that is not a secure context", async () => {
    await shakaPlays(browser, site, { over: "websocket", host: INSECURE_HOST });
    assert.equal(await browser.evaluate("isSecureContext"), false);
  });

  await test.step("or says why it cannot", async () => {
    await using strict = await stage(["--websocket", "off"]);
    await browser.open(`http://${INSECURE_HOST}:${strict.ports.http}/?broadcast=demo`);
    await says(browser, "This page must be on HTTPS or localhost to play.");
    await browser.open(`${strict.origin}/?broadcast=demo&transport=websocket`);
    await says(browser, "This browser needs WebSocket, which the relay has turned off.");
    using wall = await firewall(strict.ports);
    await browser.open(`${wall.origin}/?broadcast=demo`);
    await says(browser, "The relay cannot be reached. Trying again.");
  });
});

const CHROME_ON_IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 26_0 like Mac OS X) AppleWebKit/605.1.15 " +
  "(KHTML, like Gecko) CriOS/156.0.0.0 Mobile/15E148 Safari/604.1";

testIn(
  chromiumWith([`--user-agent=${CHROME_ON_IPHONE}`]),
  "is put on WebSocket when it poses as an iPhone",
  async (browser) => {
    await using site = await stage();
    await browser.open(`${site.origin}/?broadcast=demo`);
    await plays(browser, site, { over: "WebSocket" });
  },
);
