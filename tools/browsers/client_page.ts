/** The client's cases in a browser's tab. */

import { fileURLToPath } from "node:url";
import type { Place } from "./client_cases.ts";
import type { Browser } from "./launchers/mod.ts";

const CASES = fileURLToPath(new URL("client_cases.ts", import.meta.url));

const PAGE = `<!doctype html><script>
  const uncaught = [];
  addEventListener("error", ({ message }) => uncaught.push(message));
  addEventListener("unhandledrejection", ({ reason }) => uncaught.push(String(reason?.stack ?? reason)));
</script>`;

let bundle: Promise<Deno.CommandOutput> | undefined;

/** Runs a case, and gives the transport that it went over. Rejects if it fails or leaves an uncaught error. */
export type RunCase = (name: string, place: Place) => Promise<string>;

/** Loads the cases from a server of their own, so that the relay is another origin. */
export async function loadCases(browser: Browser, host = "127.0.0.1"): Promise<RunCase> {
  bundle ??= new Deno.Command(Deno.execPath(), {
    args: ["bundle", "--quiet", "--minify", "--platform=browser", CASES],
  }).output();
  const { success, stdout, stderr } = await bundle;
  if (!success) throw new Error(new TextDecoder().decode(stderr));
  await using server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    ({ url }) =>
      url.endsWith(".js")
        ? new Response(stdout, { headers: { "content-type": "text/javascript" } })
        : new Response(PAGE, { headers: { "content-type": "text/html", connection: "close" } }),
  );
  await browser.open(`http://${host}:${server.addr.port}/`);
  await browser.evaluate(`import("/cases.js").then((exports) => void (globalThis.cases = exports))`);
  return async (name, place) => {
    const { transport, errors } = await browser.evaluate<{ transport: string; errors: string[] }>(
      `cases.run(...${JSON.stringify([name, place])})
        .catch((error) => void uncaught.push(String(error)))
        .then((transport) => ({ transport, errors: uncaught.splice(0) }))`,
    );
    if (errors.length > 0) throw new Error(errors.join("; "));
    return transport;
  };
}
