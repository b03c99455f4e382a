import assert from "node:assert/strict";
import { plays, says } from "./dashboard.ts";
import { firewall } from "./firewall.ts";
import { chromium, chromiumWith, INSECURE_HOST, testIn } from "./launchers/mod.ts";
import { freePort } from "./ports.ts";
import { stage } from "./stage.ts";

/** How long after it began to connect the page turned to WebSocket, which it does by fetching the library. */
const FALLBACK_MS = `performance.getEntriesByName(location.origin + "/page/qmux/index.js")[0].startTime -
  performance.getEntriesByName("join")[0].startTime`;

testIn(chromium, "plays the page", async (browser, test) => {
  const port = freePort();
  await using site = await stage(["--listen", `127.0.0.1:${port}`, "--https", `127.0.0.1:${port}`]);

  await test.step("over WebTransport", async () => {
    await browser.open(`${site.origin}/?broadcast=demo`);
    await plays(browser, site, { over: "WebTransport" });
  });

  await test.step("over WebSocket when UDP is dropped, without waiting for QUIC to give up", async () => {
    using wall = await firewall(site.ports);
    await browser.open(`${wall.origin}/?broadcast=demo`);
    await plays(browser, site, { over: "WebSocket" });
    assert.ok(wall.dropped > 0);
    // Chromium gives up a handshake after 4 s.
    const waited = await browser.evaluate<number>(FALLBACK_MS);
    assert.ok(waited < 3000, `${waited} ms`);
  });

  await test.step("over WebSocket at draft 18 on a page that is not a secure context", async () => {
    await browser.open(`http://${INSECURE_HOST}:${site.ports.http}/?broadcast=demo&draft=18`);
    assert.equal(await browser.evaluate("isSecureContext"), false);
    await plays(browser, site, { over: "WebSocket", draft: 18 });
  });

  await test.step("over both transports from one URL, when HTTPS has the number of the UDP port", async () => {
    const url = `https://127.0.0.1:${port}/?broadcast=demo`;
    await browser.open(url);
    await plays(browser, site, { over: "WebTransport" });
    await browser.open(`${url}&transport=websocket`);
    await plays(browser, site, { over: "WebSocket" });
  });

  await test.step("or says why it cannot, when WebSocket is off", async () => {
    await using strict = await stage(["--websocket", "off"]);
    await browser.open(`http://${INSECURE_HOST}:${strict.ports.http}/?broadcast=demo`);
    await says(
      browser,
      "Nothing can play, because WebTransport needs a page on HTTPS or localhost and the relay has WebSocket turned off.",
    );
    using wall = await firewall(strict.ports);
    await browser.open(`${wall.origin}/?broadcast=demo`);
    await says(browser, "Trying again: the relay cannot be reached over WebTransport");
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
