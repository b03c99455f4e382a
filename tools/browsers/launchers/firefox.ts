import { findProgram } from "../../../tests/support/programs.ts";
import { INSECURE_HOST, type Launcher } from "./browser.ts";
import { soundCard } from "./sound_card.ts";

const PREFERENCES = {
  // With no DNS and no proxy, Firefox's own services reach nothing.
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.dns.localDomains": INSECURE_HOST,
  "media.navigator.streams.fake": true,
  "media.navigator.permission.disabled": true,
};

/** Debian's Firefox ESR, headless, through Puppeteer. Playwright drives only its own build of Firefox. */
export const firefox: Launcher = {
  name: "Firefox ESR",
  programs: ["firefox-esr", "pulseaudio"],
  async launch() {
    const { launch } = await import("puppeteer-core");
    await using stack = new AsyncDisposableStack();
    const browser = stack.adopt(
      await launch({
        browser: "firefox",
        executablePath: findProgram("firefox-esr"),
        env: { ...Deno.env.toObject(), ...await soundCard(stack) },
        acceptInsecureCerts: true,
        extraPrefsFirefox: PREFERENCES,
      }),
      (started) => started.close(),
    );
    const page = await browser.newPage();
    const version = (await browser.version()).replace("firefox/", "Firefox ");
    const held = stack.move();
    return {
      version,
      open: async (url) => void await page.goto(url),
      evaluate: <T>(expression: string) => page.evaluate(expression) as Promise<T>,
      [Symbol.asyncDispose]: () => held.disposeAsync(),
    };
  },
};
