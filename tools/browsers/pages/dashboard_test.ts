import assert from "node:assert/strict";
import { createHash, X509Certificate } from "node:crypto";
import { connect } from "../../../lib/mod.ts";
import { PROFILE_DESCRIPTIONS } from "../../../lib/shape/mod.ts";
import { selfSignedCertificate } from "../../../lib/transport/mod.ts";
import { launchChromium, type Page } from "../../../tests/support/browser.ts";
import { testWith } from "../../../tests/support/programs.ts";
import { INSECURE_HOST } from "../launchers/mod.ts";
import { freePort } from "../ports.ts";
import { until } from "../until.ts";
import { ANY_PORT, LOCKED, Site, tokenFor } from "./site.ts";
import { FLAGS, plays, shows, visit } from "./tab.ts";

type Locator = ReturnType<Page["locator"]>;

const MESSAGE = "sluice-player [role=status]";

/** Notes the hashes that the page last gave WebTransport. */
const NOTE_PINS = `globalThis.WebTransport = new Proxy(WebTransport, {
  construct(target, [url, options]) {
    globalThis.pins = (options.serverCertificateHashes ?? []).map(({ value }) => new Uint8Array(value).toHex());
    return new target(url, options);
  },
});`;

const focused = (page: Page) =>
  page.evaluate<string>(
    "(({ id, value, text, tagName }) => id || value || text || tagName)(document.activeElement)",
  );

/** Playwright does not wait to focus a control: one that is still hidden or disabled is passed over in silence. */
async function focus(control: Locator): Promise<void> {
  await until(async () => {
    await control.focus();
    return await control.evaluate((node) => node.matches(":focus"));
  }, Boolean);
}

async function press(control: Locator, key: string): Promise<void> {
  await focus(control);
  await control.page().keyboard.press(key);
}

async function enter(page: Page, selector: string, text: string): Promise<void> {
  await page.locator(selector).fill(text);
  await page.keyboard.press("Enter");
}

/** Runs the page's command in a shell, in the folder that the page names. */
async function paste(page: Page): Promise<AsyncDisposable> {
  await shows(page, "#how", /in the folder that holds Sluice's\s+deno\.json/);
  const child = new Deno.Command("sh", {
    args: ["-c", `exec ${await page.innerText("#command")}`],
    cwd: new URL("../../../", import.meta.url),
    stdin: "null",
    stderr: "null",
  }).spawn();
  return {
    async [Symbol.asyncDispose]() {
      child.kill("SIGTERM");
      await child.status;
    },
  };
}

testWith(["chromium"], "the dashboard", async (test) => {
  const trusted = { ...await selfSignedCertificate(), selfSigned: false };
  const key = new X509Certificate(trusted.cert).publicKey.export({ type: "spki", format: "der" });
  await using browser = await launchChromium([
    ...FLAGS,
    // These two stand in for an authority that vouches for that one certificate.
    `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`,
    "--webtransport-developer-mode",
  ]);

  await test.step("gives a command that plays, reshapes its session, and outlives the relay with both", async () => {
    // With ports of two numbers the command goes over WebSocket, and so needs no fingerprint.
    await using site = await Site.start({ http: { ...ANY_PORT, port: freePort() } });
    await using page = await visit(browser, `${site.origin}/?path=room`);
    await focus(page.locator("#empty a[href$='/publish?path=room']"));
    await using _publisher = await paste(page);
    await plays(page);
    assert.equal(await page.evaluate("output.sounds"), 0);
    assert.equal(await focused(page), "watch");
    assert.equal((await site.session("page-"))?.path, "/room");

    assert.deepEqual(
      await page.locator("#profiles span").allInnerTexts(),
      Object.entries(PROFILE_DESCRIPTIONS).map((entry) => entry.join(" ")),
    );
    await press(page.locator("input[value='3g']"), "Space");
    await shows(page, "figcaption", /^video and other tracks.* delivered[1-9].* dropped$/);
    assert.equal((await site.session("page-"))?.profile, "3g");

    await site.relay.close();
    await shows(page, "#gone", /The relay is not answering/);
    await shows(page, "#stale", /These figures are stale/);
    await shows(page, "figcaption", "audio– delivered– dropped");
    await site.restart();
    await page.locator("#stale").waitFor({ state: "hidden" });
    await until(() => site.session("page-"), (own) => own?.profile === "3g");
    await plays(page);
    assert.equal(await focused(page), "3g");
  });

  await test.step("stays with a publisher that restarts, and keeps sound, profile and focus across a switch", async () => {
    await using site = await Site.start();
    const first = await site.publish("my-cam");
    await site.publish("Café");
    await using page = await visit(browser, site.origin);
    await plays(page);
    assert.deepEqual(await page.locator("#title, #broadcasts a").allInnerTexts(), [
      "my-cam",
      "my-cam",
      "Café",
    ]);
    await page.locator("input[value=dsl]").check();
    await press(page.getByRole("button", { name: "Unmute" }), "Enter");
    await press(page.getByRole("button", { name: "Pause" }), "Enter");
    await focus(page.locator("#broadcasts a", { hasText: "my-cam" }));
    const lists = (count: number) =>
      until(() => page.locator("#sessions tbody tr").count(), (rows) => rows === count);
    await lists(3);

    await first.kill("SIGTERM");
    await shows(page, MESSAGE, /The broadcast has stopped/);
    // The page has looked at the relay's broadcasts again by the time that its table changes.
    await lists(2);
    assert.equal(await page.innerText("#title"), "my-cam");
    await site.publish("my-cam");
    await shows(page, "#state", "Paused");
    assert.equal(await focused(page), "my-cam");

    const before = (await site.session("page-"))!.id;
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await until(() => site.session("page-"), (own) => own?.id !== before && own?.profile === "dsl");
    await plays(page, { sounds: 3 });
    assert.deepEqual([await page.innerText("#title"), await focused(page)], ["Café", "Café"]);
    assert.equal(new URL(page.url()).searchParams.get("broadcast"), "Café");
    await shows(page, "#tracks td", "Café");
  });

  await test.step("takes every parameter over HTTPS with no admin token, and unlocks with it", async () => {
    await using site = await Site.start({
      ...LOCKED,
      https: ANY_PORT,
      adminToken: "open-sesame",
      clientProfiles: ["dsl"],
    });
    await site.publish("live/cam", `/room?jwt=${await tokenFor({ publish: "" })}`);
    const origin = `https://127.0.0.1:${site.relay.httpsPort}`;
    const jwt = await tokenFor({ subscribe: "live/cam", path: "/room" });
    await using page = await visit(
      browser,
      `${origin}/?field=live&field=cam&path=room&draft=18&profile=dsl&jwt=${jwt}`,
      NOTE_PINS,
    );
    await plays(page);
    const { draft, path, profile } = (await site.session("page-"))!;
    assert.deepEqual([draft, path, profile], [18, "/room", "dsl"]);
    assert.deepEqual(await page.evaluate("pins"), [site.relay.fingerprint]);
    assert.ok(await page.locator("#sessions").isHidden());

    await page.goto(`${origin}/?jwt=${jwt}`);
    await plays(page);

    await page.goto(`${origin}/?path=room`);
    await shows(page, "#absence", "Which broadcast?");
    await shows(page, "#unlock", /Enter the admin token to list broadcasts/);
    await enter(page, "#by-name input", "live/cam");
    await shows(page, MESSAGE, "A token is needed to watch this broadcast.");
    await enter(page, "#jwt", jwt);
    await plays(page);

    await enter(page, "#token", "wrong");
    await shows(page, "#wrong", "The relay refused that token.");
    await enter(page, "#token", "open-sesame");
    await shows(page, "#sessions td", "This page");
    assert.notEqual(await focused(page), "BODY");
    assert.equal(page.url(), `${origin}/?broadcast=live%2Fcam&path=%2Froom`);
  });

  await test.step("on a relay that needs tokens, puts one in the command and plays what one covers", async () => {
    await using site = await Site.start({ ...LOCKED, public: { subscribe: ["second"] } });
    await using page = await visit(browser, site.origin);
    await shows(page, "#no-command", /enter a token that allows\s+publishing/);
    await enter(page, "#jwt", await tokenFor({ publish: "first", subscribe: "first", path: "/a b" }));
    await using _publisher = await paste(page);
    await plays(page);

    const all = `?jwt=${await tokenFor({ publish: "" })}`;
    await Promise.all([site.publish("second", all), site.publish("third", all)]);
    for (
      const [query, name] of [[`?jwt=${await tokenFor({ subscribe: "third" })}`, "third"], ["", "second"]]
    ) {
      await page.goto(`${site.origin}/${query}`);
      await plays(page);
      assert.equal(await page.innerText("#title"), name);
    }
  });

  await test.step("pins no hash of the operator's certificate", async () => {
    await using site = await Site.start({ https: ANY_PORT, certificate: trusted });
    await site.publish("demo");
    await using page = await visit(
      browser,
      `https://127.0.0.1:${site.relay.httpsPort}/?transport=webtransport`,
      NOTE_PINS,
    );
    await plays(page);
    assert.deepEqual(await page.evaluate("pins"), []);
  });

  await test.step("shows what peers send as text, fits a narrow window, and says why it has no dashboard", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    await using site = await Site.start();
    await using held = new AsyncDisposableStack();
    const client = held.adopt(
      await connect(`${site.origin.replace("http", "ws")}/?label=${encodeURIComponent(markup)}`),
      (each) => each.close(),
    );
    await Promise.all([client.publish([markup], markup), client.publish([markup], "catalog")]);
    await using page = await visit(browser, site.origin);
    await page.setViewportSize({ width: 380, height: 700 });
    for (const selector of ["#tracks td:nth-child(2)", "#sessions td", "#broadcasts a", "#title"]) {
      await shows(page, selector, markup);
    }
    await shows(page, "#sessions td", "WebSocket");
    assert.equal(await page.locator("main img").count(), 0);
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 380);

    await page.goto(`http://${INSECURE_HOST}:${site.relay.httpPort}`);
    await shows(page, "#off", "The dashboard is off: that Host is not this relay's.");
  });
});
