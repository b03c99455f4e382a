import assert from "node:assert/strict";
import { plays } from "./dashboard.ts";
import { firewall } from "./firewall.ts";
import { firefox, testIn } from "./launchers/mod.ts";
import { shakaPlays } from "./shaka/shaka.ts";
import { stage } from "./stage.ts";

testIn(firefox, "plays a broadcast", async (browser, test) => {
  await using site = await stage();

  for (const draft of [22, 18]) {
    await test.step(`over WebTransport at draft ${draft}`, async () => {
      await browser.open(`${site.origin}/?broadcast=demo&draft=${draft}&transport=webtransport`);
      await plays(browser, site, { over: "WebTransport", draft });
    });
  }

  await test.step("over WebSocket when UDP is dropped", async () => {
    using wall = await firewall(site.ports);
    await browser.open(`${wall.origin}/?broadcast=demo`);
    await plays(browser, site, { over: "WebSocket" });
    assert.ok(wall.dropped > 0);
  });

  await test.step("in Shaka, over both transports", async () => {
    for (const over of ["webtransport", "websocket"] as const) await shakaPlays(browser, site, { over });
  });
});
