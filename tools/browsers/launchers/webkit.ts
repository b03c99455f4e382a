import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import process from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { Sluice } from "../../../tests/support/cli.ts";
import { folderWith } from "../../../tests/support/folder.ts";
import { findProgram } from "../../../tests/support/programs.ts";
import { freePort } from "../ports.ts";
import type { Launcher } from "./browser.ts";

const LIFETIME_MS = 300_000;
const PATIENCE_MS = 30_000;

const ENVIRONMENT = {
  // There is no sound card, no GPU and no desktop.
  ALSOFT_DRIVERS: "null",
  WEBKIT_DISABLE_COMPOSITING_MODE: "1",
  NO_AT_BRIDGE: "1",
  GIO_USE_PROXY_RESOLVER: "dummy",
  // With libav's AAC decoders, WebKitGTK 2.50 crashes when WebCodecs decodes AAC.
  GST_PLUGIN_FEATURE_RANK: "avdec_aac:0,avdec_aac_fixed:0,avdec_aac_latm:0",
};

/** WebKitGTK, which stands in for Safari, through WebDriver on a display of its own. */
export const webkit: Launcher = {
  name: "WebKitGTK",
  programs: ["WebKitWebDriver", "Xvfb"],
  async launch() {
    await using stack = new AsyncDisposableStack();
    const home = stack.use(folderWith());
    const screen = new Sluice(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1024x768x24"], {
      program: [findProgram("Xvfb")!],
      lifetime: LIFETIME_MS,
    });
    // SIGTERM lets Xvfb remove its socket.
    stack.defer(async () => void await screen.kill("SIGTERM"));
    const [, display] = await screen.stdout.until(/(\d+)\n/);
    const port = freePort();
    stack.use(startDriver(port, { DISPLAY: `:${display}`, HOME: home.path }));
    const driver = `http://127.0.0.1:${port}`;
    await untilReady(driver);

    const options = { binary: miniBrowser(), args: ["--automation", "--autoplay-policy=allow"] };
    const { sessionId, capabilities } = await command<Created>("POST", `${driver}/session`, {
      capabilities: { alwaysMatch: { acceptInsecureCerts: true, "webkitgtk:browserOptions": options } },
    });
    const session = `${driver}/session/${sessionId}`;
    const held = stack.move();
    return {
      version: `WebKitGTK ${capabilities.browserVersion}`,
      open: (url) => command("POST", `${session}/url`, { url }),
      evaluate: (expression) =>
        command("POST", `${session}/execute/sync`, { script: `return (${expression});`, args: [] }),
      [Symbol.asyncDispose]: () => held.disposeAsync(),
    };
  },
};

/** WebDriver's answer to New Session. */
interface Created {
  readonly sessionId: string;
  readonly capabilities: { readonly browserVersion: string };
}

/** A frozen browser cannot be asked to quit, so the driver gets a process group of its own, which is ended whole. */
function startDriver(port: number, env: Record<string, string>): AsyncDisposable {
  const child = spawn(findProgram("WebKitWebDriver")!, ["--host=127.0.0.1", `--port=${port}`], {
    env: { ...process.env, ...ENVIRONMENT, ...env },
    stdio: "ignore",
    detached: true,
  });
  const exited = once(child, "exit");
  return {
    async [Symbol.asyncDispose]() {
      process.kill(-child.pid!, "SIGKILL");
      await exited;
    },
  };
}

async function command<T = void>(method: string, url: string, body?: object): Promise<T> {
  const response = await fetch(url, {
    method,
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const { value } = await response.json();
  if (!response.ok) throw new Error(`WebDriver says ${value.error}: ${value.message}`);
  return value;
}

async function untilReady(driver: string): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS;; await sleep(50)) {
    try {
      return await command("GET", `${driver}/status`);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Debian keeps the browser off PATH, in a folder that is named for the architecture and the API's version. */
function miniBrowser(): string {
  const places = readdirSync("/usr/lib").flatMap((architecture) =>
    ["4.1", "4.0"].map((api) => `/usr/lib/${architecture}/webkit2gtk-${api}/MiniBrowser`)
  );
  const path = findProgram("MiniBrowser") ?? places.find((place) => existsSync(place));
  if (!path) throw new Error("WebKitGTK's MiniBrowser was not found: set SLUICE_TEST_MINIBROWSER");
  return path;
}
