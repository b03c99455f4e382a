import assert from "node:assert/strict";
import { serve, Sluice } from "../../tests/support/cli.ts";
import { plays, says } from "./dashboard.ts";
import { chromium, testIn } from "./launchers/mod.ts";
import { stage } from "./stage.ts";
import { until } from "./until.ts";

/** Longer than the player's first pauses before it dials again. */
const WATCH_MS = 2000;

const cellsOf = (row: string) =>
  `[...document.querySelector("${row}")?.cells ?? []].map((cell) => cell.textContent)`;

testIn(chromium, "closes a session from the dashboard", async (browser, test) => {
  for (const over of ["WebTransport", "WebSocket"] as const) {
    await test.step(`whose player stays away, over ${over}`, async () => {
      await using site = await stage();
      await browser.open(`${site.origin}/?broadcast=demo&transport=${over.toLowerCase()}`);
      await plays(browser, site, { over });
      const [publisher] = await site.sessions();
      await until(() => browser.evaluate<string[]>(cellsOf("tr.own")), (cells) => cells.at(-1) === "Close");
      await browser.evaluate(`document.querySelector("tr.own button").click()`);
      await says(browser, "The relay has refused or ended your session.");
      await new Promise((resolve) => setTimeout(resolve, WATCH_MS));
      assert.deepEqual((await site.sessions()).map(({ id }) => id), [publisher!.id]);
      await until(() => browser.evaluate<string[]>(cellsOf("tr.own")), ({ length }) => length === 0);
    });
  }

  await test.step("whose subject it shows as text, and whose command exits", async () => {
    const subject = "<b>ann</b>";
    await using service = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {} },
      () => Response.json({ subject, publish: [""], subscribe: [""] }),
    );
    await using relay = await serve(["--auth-url", `http://127.0.0.1:${service.addr.port}/`]);
    await using sub = new Sluice([
      "sub",
      relay.moqt,
      "chat",
      "--track",
      "lines",
      "--follow",
      "--wait",
      "1min",
    ]);
    await browser.open(relay.http);
    await until(
      () => browser.evaluate<string[]>(cellsOf("#sessions tbody tr")),
      (cells) => cells[2] === subject,
    );
    await browser.evaluate(`document.querySelector("#sessions button").click()`);
    const { code, stderr } = await sub.exited;
    assert.deepEqual([code, /closed by the operator/.test(stderr)], [1, true], stderr);
  });
});
