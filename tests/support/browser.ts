/** Tests that drive a real Chromium. */

import fs from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Browser, Page } from "playwright-core";
import { findProgram, testWith } from "./programs.ts";

export type { Browser, Page };

const ROOT = new URL("../../", import.meta.url);

const FLAGS = [
  "--enable-quic",
  "--disable-gpu",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Chromium looks up its maker's hosts in spite of the flags above. */
const LOOPBACK_ONLY =
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.*, EXCLUDE ::1";

/** What lives as long as one browser. */
interface Site {
  readonly origin: string;
  /** Bundles by URL path. */
  readonly scripts: Map<string, string>;
  readonly pageErrors: string[];
}

const sites = new WeakMap<Browser, Site>();
const bundles = new Map<string, Promise<string>>();

async function build(entry: URL): Promise<string> {
  const folder = await Deno.makeTempDir({ prefix: "sluice-bundle-" });
  try {
    const output = join(folder, "bundle.js");
    const { success, stderr } = await new Deno.Command(Deno.execPath(), {
      args: ["bundle", "--platform", "browser", "--output", output, fileURLToPath(entry)],
      cwd: ROOT,
    }).output();
    if (!success) throw new Error(`cannot bundle ${entry}:\n${new TextDecoder().decode(stderr)}`);
    return await Deno.readTextFile(output);
  } finally {
    await Deno.remove(folder, { recursive: true });
  }
}

function bundleOnce(entry: URL): Promise<string> {
  const bundle = bundles.get(entry.href) ?? build(entry);
  bundles.set(entry.href, bundle);
  return bundle;
}

/**
 * While it loads, Playwright looks for WSL in /proc, which Deno refuses without `--allow-all`. In Node
 * `existsSync` answers false for a path that it may not see, so that is the answer it gets here.
 */
async function loadPlaywright(): Promise<typeof import("playwright-core")> {
  const { existsSync } = fs;
  fs.existsSync = (path) => {
    try {
      return existsSync(path);
    } catch {
      return false;
    }
  };
  try {
    return await import("playwright-core");
  } finally {
    fs.existsSync = existsSync;
  }
}

function respond(request: Request, scripts: Map<string, string>): Response {
  const { pathname } = new URL(request.url);
  const script = scripts.get(pathname);
  if (script !== undefined) return new Response(script, { headers: { "content-type": "text/javascript" } });
  if (pathname !== "/") return new Response(null, { status: 404 });
  // The empty icon keeps a 404 out of the page's errors.
  return new Response('<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">', {
    headers: { "content-type": "text/html" },
  });
}

/** Starts a headless Chromium, which the caller closes. */
export async function launchChromium(flags: readonly string[] = []): Promise<Browser> {
  const executablePath = findProgram("chromium");
  if (!executablePath) throw new Error("this needs chromium");
  const { chromium } = await loadPlaywright();
  return await chromium.launch({ executablePath, args: [...FLAGS, ...flags] });
}

/** Defines a test with a headless Chromium of its own. If it fails, the errors of its pages are printed. */
export function browserTest(
  name: string,
  fn: (browser: Browser, context: Deno.TestContext) => Promise<void>,
  flags: readonly string[] = [],
): void {
  testWith(["chromium"], name, async (context) => {
    const scripts = new Map<string, string>();
    const pageErrors: string[] = [];
    await using server = Deno.serve(
      { hostname: "127.0.0.1", port: 0, onListen() {} },
      (request) => respond(request, scripts),
    );
    const browser = await launchChromium([LOOPBACK_ONLY, ...flags]);
    sites.set(browser, { origin: `http://localhost:${server.addr.port}`, scripts, pageErrors });
    try {
      await fn(browser, context);
    } catch (error) {
      if (pageErrors.length > 0) console.error(`Page errors:\n${pageErrors.join("\n")}`);
      throw error;
    } finally {
      await browser.close();
    }
  });
}

/**
 * Opens a page on `http://localhost:PORT`, an origin that has WebTransport. The module `bundle` has run by the
 * time this returns, and the page finds its exports in `globalThis.bundle`.
 */
export async function openPage(browser: Browser, options: { bundle?: URL } = {}): Promise<Page> {
  const site = sites.get(browser);
  if (!site) throw new Error("openPage needs the browser that browserTest provides");

  const page = await browser.newPage();
  const label = `page ${browser.contexts().length}`;
  page.on("pageerror", (error) => site.pageErrors.push(`${label}: ${error.stack || error.message}`));
  page.on("console", (message) => {
    if (["error", "warning"].includes(message.type())) site.pageErrors.push(`${label}: ${message.text()}`);
  });
  await page.goto(site.origin);

  if (options.bundle) {
    const script = await bundleOnce(options.bundle);
    const path = `/bundle-${site.scripts.size}.js`;
    site.scripts.set(path, script);
    await page.evaluate(`import("${path}").then((exports) => { globalThis.bundle = exports; })`);
  }
  return page;
}
