import assert from "node:assert/strict";
import { createHash, X509Certificate } from "node:crypto";
import { connect, startRelay } from "../../lib/mod.ts";
import { selfSignedCertificate } from "../../lib/transport/mod.ts";
import { launchChromium } from "../support/browser.ts";
import { testWith } from "../support/programs.ts";
import { broadcast } from "./broadcast.ts";

const ANY_PORT = { hostname: "127.0.0.1", port: 0 };

async function relayWith(options = {}) {
  const relay = await startRelay({ listen: ANY_PORT, http: ANY_PORT, ...options });
  const [origin, moqt] = [`http://127.0.0.1:${relay.httpPort}`, `moqt://127.0.0.1:${relay.port}`];
  return {
    relay,
    origin,
    moqt,
    publish: (path = "") => broadcast(moqt + path, relay.fingerprint),
    /** The sessions that pages opened, the newest first. */
    async viewers() {
      const headers = { authorization: `Bearer ${options.adminToken}` };
      const sessions = await (await fetch(`${origin}/api/sessions`, { headers })).json();
      return sessions.filter(({ label }) => label?.startsWith("page-")).reverse();
    },
    [Symbol.asyncDispose]: () => relay.close(),
  };
}

/** Opens a page, which must neither throw nor break its own policy. */
async function visit(browser, url, script?) {
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.stack || error.message));
  page.on(
    "console",
    (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  if (script) await page.addInitScript(script);
  await page.goto(url);
  return Object.assign(page, {
    async [Symbol.asyncDispose]() {
      await page.close();
      // Deno prints neither error when this one follows another.
      if (faults.length > 0) console.error([...new Set(faults)].join("\n"));
      assert.deepEqual(faults, []);
    },
  });
}

/** Runs in the page, and notes what it last gave WebTransport. */
function noteDials() {
  globalThis.WebTransport = new Proxy(WebTransport, {
    construct(target, [url, options]) {
      const hashes = options.serverCertificateHashes ?? [];
      globalThis.dialled = { url, pins: hashes.map(({ value }) => new Uint8Array(value).toHex()) };
      return new target(url, options);
    },
  });
}

/** Waits until a function of the page holds. Playwright's own wait needs `eval`, which the page forbids. */
async function until(page, condition, argument?) {
  for (const deadline = Date.now() + 40_000; !await page.evaluate(condition, argument);) {
    if (Date.now() > deadline) {
      console.error(await page.innerText("body"));
      assert.fail(`never ${condition}`);
    }
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}

/** Waits for playback to advance, and for picture and sound to be decoded, from now on. */
async function plays(page) {
  await page.evaluate(() => {
    const video = document.querySelector("video");
    const times = globalThis.shownTimes = new Set();
    const note = (_, { mediaTime }) =>
      times.add(mediaTime).size < 15 && video.requestVideoFrameCallback(note);
    video.requestVideoFrameCallback(note);
  });
  await until(page, () => {
    const video = document.querySelector("video");
    return shownTimes.size >= 15 && video.videoWidth === 320 && video.webkitAudioDecodedByteCount > 0 &&
      document.querySelector("#state").textContent === "Live";
  });
}

/** Waits for a rate above the video's plot to lie between two numbers of bits a second. */
function videoRate(page, kind, least, most) {
  return until(page, ([kind, least, most]) => {
    const figure = [...document.querySelectorAll("figure")].find((each) =>
      each.textContent.startsWith("rest")
    );
    const [number, unit] = figure?.querySelector(`.${kind}`).textContent.split(" ") ?? [];
    const rate = number * { "bit/s": 1, "kbit/s": 1e3, "Mbit/s": 1e6 }[unit];
    return rate >= least && rate <= most;
  }, [kind, least, most]);
}

testWith(["chromium", "ffmpeg"], "the page", async (test) => {
  const trusted = { ...await selfSignedCertificate(), selfSigned: false };
  const key = new X509Certificate(trusted.cert).publicKey.export({ type: "spki", format: "der" });
  await using browser = await launchChromium([
    "--host-resolver-rules=MAP relay.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    // These two stand in for an authority that vouches for that one certificate.
    `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`,
    "--webtransport-developer-mode",
  ]);

  await test.step("shows the command, then plays at draft 22, is reshaped and outlives the relay", async () => {
    await using first = await relayWith();
    await using page = await visit(browser, first.origin);
    await page.getByText(`sluice pub ${first.moqt} demo video.mp4 --loop`).waitFor();
    {
      await using _publisher = first.publish();
      await plays(page);
      assert.ok(await page.locator("video").evaluate((video) => video.muted));
      assert.deepEqual((await first.viewers()).map(({ draft }) => draft), [22]);

      await videoRate(page, "delivered", 1.3e6, 1e9);
      await page.locator("input[value='3g']:enabled").press("Space");
      await videoRate(page, "dropped", 1, 1e9);
      await videoRate(page, "delivered", 1, 1.1e6);
      assert.equal((await first.viewers())[0].profile, "3g");
      await plays(page);
    }
    await first.relay.close();
    await page.getByText("The relay is not answering").waitFor();

    await using second = await relayWith({ http: { ...ANY_PORT, port: Number(new URL(first.origin).port) } });
    await using _publisher = second.publish();
    await page.locator("#gone").waitFor({ state: "hidden" });
    await page.locator("tr.own", { hasText: "3g" }).waitFor();
    await plays(page);
  });

  await test.step("plays by URL over HTTPS at draft 18 with no admin token, and unlocks with it", async () => {
    await using site = await relayWith({
      https: ANY_PORT,
      adminToken: "open-sesame",
      clientProfiles: ["dsl"],
    });
    await using _publisher = site.publish("/room");
    const url =
      `https://127.0.0.1:${site.relay.httpsPort}/?broadcast=live/cam&path=room&draft=18&profile=dsl&jwt=a.b`;
    await using page = await visit(browser, url, noteDials);
    await plays(page);
    const [{ draft, path, profile }] = await site.viewers();
    assert.deepEqual([draft, path, profile], [18, "/room", "dsl"]);
    const dialled = await page.evaluate("dialled");
    assert.equal(new URL(dialled.url).searchParams.get("jwt"), "a.b");
    assert.deepEqual(dialled.pins, [site.relay.fingerprint]);
    assert.ok(await page.locator("#sessions").isHidden());

    await page.locator("#token").fill("wrong");
    await page.keyboard.press("Enter");
    await page.getByText("The relay refused that token").waitFor();
    await page.locator("#token").fill("open-sesame");
    await page.keyboard.press("Enter");
    await page.getByText("This page", { exact: true }).waitFor();
    assert.equal(page.url(), url);
  });

  await test.step("pins no hash of the operator's certificate, and joins late at the first attempt", async () => {
    await using site = await relayWith({ https: ANY_PORT, certificate: trusted });
    await using _publisher = site.publish();
    await using page = await visit(browser, `https://127.0.0.1:${site.relay.httpsPort}`, noteDials);
    await plays(page);
    assert.deepEqual(await page.evaluate("dialled.pins"), []);

    // After the first Group, audio and video no longer begin at the same time.
    await until(page, () => document.querySelector("video").currentTime > 1.5);
    await page.reload();
    await plays(page);
    assert.equal(await page.evaluate(() => performance.getEntriesByName("join").length), 1);
  });

  await test.step("shows what peers send as text, and fits a narrow window", async () => {
    const markup = "<img src=x onerror=alert(1)>";
    await using site = await relayWith();
    const url = `${site.moqt}/?label=${encodeURIComponent(markup)}`;
    await using held = new AsyncDisposableStack();
    const client = held.adopt(
      await connect(url, { fingerprint: site.relay.fingerprint }),
      (each) => each.close(),
    );
    await Promise.all([client.publish([markup], markup), client.publish([markup], "catalog")]);
    await using page = await visit(browser, site.origin);
    await page.setViewportSize({ width: 380, height: 700 });

    const safe = ".3cimg.20src.3dx.20onerror.3dalert.281.29.3e";
    await page.locator("#tracks td:nth-child(2)", { hasText: safe }).waitFor();
    await page.locator("#sessions td", { hasText: markup }).waitFor();
    assert.equal(await page.innerText("#broadcasts a"), safe);
    assert.equal(await page.innerText("#title"), safe);
    assert.equal(await page.locator("main img").count(), 0);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
  });

  await test.step("says why it cannot play, or why it has no dashboard", async () => {
    await using site = await relayWith();
    {
      const url = `${site.origin}/?broadcast=a&transport=webtransport`;
      await using page = await visit(browser, url, () => delete globalThis.WebTransport);
      await page.getByText("Nothing can play, because this browser has no WebTransport.").waitFor();
    }
    {
      await using page = await visit(browser, `${site.origin}/?broadcast=a_b/%E2%80%AE-%09&draft=19`);
      await page.getByText("draft= may be 18, 20, 21, 22").waitFor();
      assert.equal(await page.innerText("#title"), "a_b-.e2.80.ae.2d.09");
    }
    await using page = await visit(browser, `http://relay.test:${site.relay.httpPort}`);
    await page.getByText("The dashboard is off: that Host is not this relay's").waitFor();
    await page.goto(`http://relay.test:${site.relay.httpPort}/?broadcast=a&transport=webtransport`);
    await page.getByText("Nothing can play, because WebTransport needs a page on HTTPS or localhost.")
      .waitFor();
  });
});
