import { browserTest, openPage } from "../support/browser.ts";
import { MATRIX_CASES } from "./matrix_cases.ts";
import { MOQ_NET_CASES } from "./moq_net_cases.ts";
import { runCase } from "./pages.ts";
import { PLAYA_CASES } from "./playa_cases.ts";

// Starting a browser and bundling cost more than any case, so the cases share one page.
browserTest("other people's clients work through the relay in Chromium", async (browser, context) => {
  const page = await openPage(browser, { bundle: new URL("clients_page.ts", import.meta.url) });
  const closings = [];
  for (const [name, body] of Object.entries({ ...MATRIX_CASES, ...MOQ_NET_CASES, ...PLAYA_CASES })) {
    await context.step(name, () => runCase(page, body, closings));
  }
  await Promise.all(closings);
});
