import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { connect, generateAuthKey, issueToken } from "../../lib/mod.ts";
import { chromiumWith, firefox, testIn, webkit } from "./launchers/mod.ts";
import { LADDER, Studio } from "./player/studio.ts";
import { Viewer } from "./player/viewer.ts";
import { until } from "./until.ts";

const DEMO = fileURLToPath(new URL("../../lib/media/demo.mp4", import.meta.url));
const AUTOPLAY = "--autoplay-policy=no-user-gesture-required";
const chromium = chromiumWith([AUTOPLAY]);

/** A profile that passes sound and next to no picture. */
const BLIND = `
[[bucket]]
name = "trickle"
rate = "1kbit/s"
burst = "1KiB"
[[class]]
name = "video"
bucket = "trickle"
match = { track = "video*" }
`;

/** The mean pitch of what was heard. How long the silence before it lasts depends on the machine. */
function pitchOf({ blocks }) {
  const heard = blocks.filter(({ pitch }) => pitch > 0);
  return heard.reduce((sum, { pitch }) => sum + pitch, 0) / heard.length;
}

const shows = (viewer, width) =>
  until(() => viewer.plays({ frames: 10, blocks: 0 }), ({ frames }) => frames.at(-1).width === width);
const is = (viewer, state) => until(() => viewer.status(), (status) => status.state === state);
const press = (viewer, name) =>
  viewer.browser.evaluate(`player.shadowRoot.querySelector('[aria-label="${name}"]').click()`);

testIn(chromium, "plays <sluice-player> on another origin", async (browser, test) => {
  await using studio = new Studio();
  await studio.start("--drain-timeout", "2min");
  const ladder = await studio.encode("ladder.mp4", LADDER);
  const viewer = await Viewer.open(browser, studio.origin, { broadcast: "Café/my-cam" });
  let pub;

  await test.step("once its broadcast begins", async () => {
    await viewer.says(/not live/);
    pub = studio.publish("Café/my-cam", "--loop", ladder);
    assert.ok(pitchOf(await viewer.plays()) < 800);
    assert.equal((await is(viewer, "live")).transport, "webtransport");
  });

  await test.step("with its sound going on while the picture is frozen, and says so", async () => {
    await studio.reshape(BLIND);
    await is(viewer, "frozen");
    const { frames, silent } = await viewer.plays({ frames: 0, blocks: 1000 });
    assert.ok(frames.length <= 2 && silent < 0.25, `${frames.length} frames, ${silent} silent`);
  });

  await test.step("on the lower rendition under 3g, and on the higher when the link clears", async () => {
    await studio.reshape("3g");
    await shows(viewer, 320);
    await studio.reshape("default");
    await shows(viewer, 640);
  });

  await test.step("in the language that is picked", async () => {
    const names = await browser.evaluate(`(() => {
      const select = player.shadowRoot.querySelector("select");
      select.selectedIndex = 1;
      select.dispatchEvent(new Event("change"));
      return [...select.options].map(({ text }) => text);
    })()`);
    assert.deepEqual(names, ["English", "French"]);
    await until(() => viewer.plays(), (output) => pitchOf(output) > 1100);
  });

  await test.step("after a restart of the publisher, still paused, and then as the viewer left it", async () => {
    await press(viewer, "Pause");
    await pub.kill("SIGINT");
    await viewer.says(/has stopped/);
    const pausedAt = Date.now();
    pub = studio.publish("Café/my-cam", "--loop", ladder);
    await is(viewer, "paused");
    assert.equal((await viewer.output(pausedAt)).frames.length, 0);
    await press(viewer, "Play");
    assert.ok(pitchOf(await viewer.plays()) > 800);
  });

  await test.step("while its relay drains and no other takes it", async () => {
    const drainedAt = Date.now();
    studio.relay.kill("SIGTERM");
    await studio.relay.stderr.until(/Draining/);
    await viewer.plays({ frames: 60 });
    assert.ok((await viewer.output(drainedAt)).statuses.every(({ state }) => state !== "offline"));
  });

  await test.step("after a restart of the relay, over WebSocket, and silently when it is muted by key", async () => {
    await studio.relay.kill("SIGKILL");
    await viewer.says(/cannot be reached/);
    await browser.evaluate(`player.setAttribute("transport", "websocket")`);
    await studio.start();
    await viewer.plays();
    assert.equal((await viewer.status()).transport, "websocket");
    await browser.evaluate(
      `player.shadowRoot.querySelector("button").dispatchEvent(new KeyboardEvent("keydown", { key: "m", bubbles: true }))`,
    );
    await until(() => viewer.plays({ blocks: 0 }), ({ silent }) => silent === 1);
  });

  await test.step("or says why it cannot, with a peer's text as text", async () => {
    const client = await connect(studio.relay.moqt);
    const catalog = await client.publish("odd", "catalog.json");
    const offer = (text) => catalog.nextGroup() ?? catalog.write(new TextEncoder().encode(text));
    offer("{");
    await viewer.set({ broadcast: "odd" });
    await viewer.says(/catalog cannot be read/);
    offer(JSON.stringify({ video: { renditions: { video: { codec: "<img src=x>" } } } }));
    await viewer.says(/cannot decode <img src=x>/);
    await viewer.set({ broadcast: "" });
    await viewer.says(/No broadcast/);
    await client.close();
    assert.deepEqual((await viewer.output(0)).errors, []);
  });
});

testIn(chromium, "plays <sluice-player> with a token, and goes on with a new one", async (browser) => {
  await using studio = new Studio();
  const key = await generateAuthKey();
  await Deno.writeTextFile(studio.at("key.jwk"), key);
  await studio.start("--auth-key", studio.at("key.jwk"), "--public-publish", "show");
  studio.publish("show", "--loop", DEMO);
  const tokenFor = async (prefix, ttl = 600) => ({
    token: await issueToken({ subject: `${ttl}`, subscribe: [prefix], ttl }, key),
  });
  const viewer = await Viewer.open(browser, studio.origin, { broadcast: "show" });
  await viewer.says(/token is needed/);
  await viewer.set({ token: "forged" });
  await viewer.says(/does not accept your token/);
  await viewer.set(await tokenFor("other"));
  await viewer.says(/does not allow this broadcast/);
  await viewer.set(await tokenFor("show", 3));
  await viewer.says(/has expired/);
  await viewer.set(await tokenFor("show"));
  await viewer.plays();

  const renewedAt = Date.now();
  await viewer.set(await tokenFor("show", 900));
  const subjects = async () => (await studio.api("sessions")).flatMap(({ subject }) => subject ?? []).join();
  await until(subjects, (names) => names === "900");
  await viewer.plays();
  const { statuses, errors } = await viewer.output(renewedAt);
  assert.deepEqual([statuses.filter(({ state }) => ["connecting", "offline"].includes(state)), errors], [
    [],
    [],
  ]);
});

testIn(chromium, "frames /watch on another origin, and gives it a token", async (browser) => {
  await using studio = new Studio();
  const key = await generateAuthKey();
  await Deno.writeTextFile(studio.at("key.jwk"), key);
  await studio.start("--auth-key", studio.at("key.jwk"), "--public-publish", "show");
  studio.publish("show", "--loop", DEMO);
  await Viewer.open(browser, studio.origin, {});
  await browser.evaluate(`new Promise((onload) => {
    document.body.append(Object.assign(document.createElement("iframe"), { src: "${studio.origin}/watch?broadcast=show", onload }));
  }).then(() => frames[0].postMessage({ sluiceToken: "${await issueToken(
    { subscribe: ["show"], ttl: 600 },
    key,
  )}" }, "*"))`);
  await until(() => studio.api("sessions"), (sessions) => sessions.some(({ sent }) => sent.objects > 100));
});

const FAKE_DEVICES = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];

testIn(
  chromiumWith([AUTOPLAY, ...FAKE_DEVICES]),
  "plays the stock @moq/publish in <sluice-player>",
  async (browser) => {
    await using studio = new Studio();
    await studio.start();
    const viewer = await Viewer.open(browser, studio.origin, { broadcast: "camera.hang" });
    const page = fileURLToPath(new URL("moq_dev_publish_page.ts", import.meta.url));
    const { outputFiles } = await Deno.bundle({ entrypoints: [page], platform: "browser", write: false });
    await browser.evaluate(
      `import(URL.createObjectURL(new Blob([${
        JSON.stringify(outputFiles[0].text())
      }], { type: "text/javascript" })))
    .then(({ start }) => start({ url: "${studio.origin}", name: "camera.hang" }, false))`,
    );
    // The fake microphone only beeps.
    await viewer.plays({ blocks: 20 });
  },
);

for (const launcher of [firefox, webkit]) {
  testIn(launcher, "plays <sluice-player>", async (browser) => {
    await using studio = new Studio();
    await studio.start();
    studio.publish("show", "--loop", DEMO);
    const viewer = await Viewer.open(browser, studio.origin, { broadcast: "show" });
    assert.deepEqual((await viewer.plays()).errors, []);
  });
}
