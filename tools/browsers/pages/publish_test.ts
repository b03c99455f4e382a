import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { TrackView } from "../../../lib/hub/overview.ts";
import { launchChromium, type Page } from "../../../tests/support/browser.ts";
import { folderWith } from "../../../tests/support/folder.ts";
import { testWith } from "../../../tests/support/programs.ts";
import { firefox, INSECURE_HOST, testIn } from "../launchers/mod.ts";
import { until } from "../until.ts";
import { LOCKED, Site, tokenFor } from "./site.ts";
import { FLAGS, plays, shows, visit } from "./tab.ts";

const FAKE_DEVICES = "--use-fake-device-for-media-stream=device-count=2";

/** Asks for a small picture, since publisher, relay and viewer may share one core. */
const SMALL = `{
  const { getUserMedia } = MediaDevices.prototype;
  MediaDevices.prototype.getUserMedia = function ({ video, audio }) {
    return getUserMedia.call(this, { audio, video: video && { ...video, width: 320, height: 180 } });
  };
}`;

/** Stands in for a window of an odd size, which gives a frame only when it is painted. */
const STILL_WINDOW = `{
  const canvas = document.createElement("canvas");
  globalThis.paint = (width, height, fillStyle) =>
    Object.assign(Object.assign(canvas, { width, height }).getContext("2d"), { fillStyle }).fillRect(0, 0, width, height);
  MediaDevices.prototype.getDisplayMedia = async () => {
    paint(321, 181, "red");
    return canvas.captureStream();
  };
}`;

/** The colour that is strongest in the middle of the player's picture, as an index into red, green and blue. */
const HUE = `{
  const canvas = document.querySelector("sluice-player").shadowRoot.querySelector("canvas");
  const pixel = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data.slice(0, 3);
  pixel.findIndex((value) => value > 200);
}`;

/** Stands in for a microphone that never gives a sample. */
const DEAD_MICROPHONE = `MediaDevices.prototype.getUserMedia = async () =>
  new MediaStream([new MediaStreamTrackGenerator({ kind: "audio" })]);`;

/** The cache's age, which a late viewer outwaits. */
const CACHE_MS = 2000;

async function goLive(page: Page): Promise<string> {
  await shows(page, "#go", "Go live");
  await page.click("#go");
  await shows(page, "#state", "Live");
  return await page.innerText("#link");
}

async function fails(page: Page, sentence: string | RegExp): Promise<void> {
  await page.click("#go");
  await shows(page, "#fault", sentence);
  await shows(page, "#go", "Go live");
}

/** Records with `sluice sub` until some seconds of the broadcast have passed, and counts the frames that ffprobe decodes. */
async function record(site: Site, name: string): Promise<Record<string, number>> {
  const sub = site.run("sub", ["", name]);
  const objects = async (track: string) =>
    (await site.api<TrackView[]>("tracks")).find(({ name }) => name === track)!.received.objects;
  await sub.stdout.until(/moof/);
  const [audio, video] = [await objects("audio"), await objects("video")];
  await until(() => objects("audio"), (count) => count > audio + 100);
  await until(() => objects("video"), (count) => count > video + 20);
  assert.equal((await sub.kill("SIGINT")).code, 0, sub.stderr.text);
  using folder = folderWith();
  await Deno.writeFile(folder.at("a.mp4"), sub.stdout.bytes);
  const args = [..."-v error -count_frames -show_streams -of json".split(" "), folder.at("a.mp4")];
  const { stdout, stderr } = await new Deno.Command("ffprobe", { args }).output();
  assert.equal(new TextDecoder().decode(stderr), "");
  const streams: Record<string, string>[] = JSON.parse(new TextDecoder().decode(stdout)).streams;
  return Object.fromEntries(streams.map((stream) => [stream.codec_type, Number(stream.nb_read_frames)]));
}

testWith(["chromium", "ffprobe"], "/publish", async (test) => {
  await using browser = await launchChromium([...FLAGS, FAKE_DEVICES, "--use-fake-ui-for-media-stream"]);

  for (const transport of ["webtransport", "websocket"]) {
    await test.step(`over ${transport}, plays for a late viewer and outlives the relay`, async () => {
      await using site = await Site.start({ cache: { age: CACHE_MS } });
      await using page = await visit(
        browser,
        `${site.origin}/publish?transport=${transport}&broadcast=my/Café`,
        SMALL,
      );
      const link = await goLive(page);
      assert.equal(link, `${site.origin}/watch?broadcast=my/Caf%C3%A9`);
      assert.equal((await site.session("publish-page"))?.transport, transport);
      await sleep(CACHE_MS + 500);
      await using viewer = await visit(browser, `${link}&label=viewer`);
      await plays(viewer, { sounds: 2 });
      const { classes } = (await site.session("viewer"))!;
      assert.ok(classes.find(({ name }) => name === "audio")!.delivered.objects > 0);

      await site.relay.close();
      await shows(page, "#state", "Lost the relay. Reconnecting");
      await site.restart();
      await shows(page, "#state", "Live");
      await plays(viewer, { sounds: 2 });

      await page.click("#go");
      await shows(viewer, "sluice-player [role=status]", /The broadcast has stopped/);
      await goLive(page);
      await plays(viewer);
    });
  }

  await test.step("sends the camera that is chosen, which the dashboard finds and sub records", async () => {
    await using site = await Site.start();
    await using page = await visit(browser, `${site.origin}/publish?broadcast=cam`, SMALL);
    await page.click("#look");
    await until(() => page.evaluate<number>("level.value"), (level) => level > 0);
    await page.selectOption("#video", { label: "fake_device_1" });
    await until(
      () => page.evaluate("preview.videoWidth && preview.srcObject.getTracks()[0].label"),
      (label) => label === "fake_device_1",
    );
    await page.selectOption("#video", { label: "fake_device_0" });
    await goLive(page);
    const { video, audio } = await record(site, "cam");
    assert.ok(video! >= 10 && audio! >= 50, `${video} and ${audio} frames`);
    await using dashboard = await visit(browser, site.origin);
    await plays(dashboard);
  });

  await test.step("sends a microphone alone, and a screen until the sharing ends", async () => {
    await using site = await Site.start();
    await using page = await visit(browser, `${site.origin}/publish`);
    await page.selectOption("#video", "none");
    await using viewer = await visit(browser, await goLive(page));
    await plays(viewer, { frames: 0, sounds: 2 });
    await page.click("#go");
    await page.selectOption("#audio", "none");
    await fails(page, "Choose a picture or a sound to send.");
    await page.selectOption("#video", "screen");
    await goLive(page);
    await plays(viewer, { frames: 5 });
    await page.evaluate(`preview.srcObject.getTracks()[0].dispatchEvent(new Event("ended"))`);
    await shows(page, "#fault", "The screen is not being shared any more.");
    await shows(page, "#state", "Not live");
  });

  await test.step("sends a window that is still, has an odd size and is resized", async () => {
    await using site = await Site.start();
    await using page = await visit(browser, `${site.origin}/publish`, STILL_WINDOW);
    await page.selectOption("#audio", "none");
    await page.selectOption("#video", "screen");
    await using viewer = await visit(browser, await goLive(page));
    await until(() => viewer.evaluate(HUE), (hue) => hue === 0);
    await page.evaluate(`paint(203, 301, "blue")`);
    await until(() => viewer.evaluate(HUE), (hue) => hue === 2);
  });

  await test.step("does not claim to be live with a microphone that gives nothing", async () => {
    await using site = await Site.start();
    await using page = await visit(browser, `${site.origin}/publish`, DEAD_MICROPHONE);
    await page.selectOption("#video", "none");
    await page.click("#go");
    await until(() => site.api<unknown[]>("broadcasts"), ({ length }) => length > 0);
    assert.equal(await page.innerText("#state"), "Connecting");
    await shows(page, "#fault", /^No sound is coming from the microphone/);
    await until(() => site.session("publish-page"), (own) => !own);
  });

  await test.step("says what is wrong with a token or a name, and keeps the token out of every address", async () => {
    await using site = await Site.start(LOCKED);
    const jwt = await tokenFor({ publish: "mine", subscribe: "mine", path: "/room" });
    await site.publish("mine/taken", `/room?jwt=${jwt}`);
    await using page = await visit(browser, `${site.origin}/publish?jwt=${jwt}`, SMALL);
    assert.deepEqual([page.url(), await page.inputValue("#name")], [`${site.origin}/publish`, "mine"]);
    const cases = [
      ["mine", "", "A token is needed to broadcast under that name."],
      ["mine", `${jwt.slice(0, -8)}AAAAAAAA`, "The relay does not accept your token."],
      ["mine", await tokenFor({ publish: "mine", exp: 1 }), "Your token has expired."],
      ["yours", jwt, "Your token does not allow broadcasting under that name."],
      ["/", jwt, "That is not a valid name for a broadcast."],
      ["mine/taken", jwt, "Someone is already broadcasting under that name. Choose another."],
    ] as const;
    for (const [name, token, sentence] of cases) {
      await page.fill("#name", name);
      await page.fill("#jwt", token);
      await fails(page, sentence);
    }
    await page.fill("#name", "mine");
    assert.equal(await goLive(page), `${site.origin}/watch?broadcast=mine&path=/room`);
    await page.setViewportSize({ width: 380, height: 700 });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 380);

    await page.click("#go");
    await site.relay.close();
    await shows(page, "#go", "Go live");
    await fails(page, "The relay cannot be reached.");
  });
});

testWith(["chromium"], "/publish says why it has no camera", async () => {
  await using site = await Site.start();
  {
    await using browser = await launchChromium([
      ...FLAGS,
      FAKE_DEVICES,
      "--use-fake-ui-for-media-stream=deny",
    ]);
    await using page = await visit(browser, `${site.origin}/publish`);
    await fails(page, /^Permission to use the camera was denied/);
    await page.goto(`http://${INSECURE_HOST}:${site.relay.httpPort}/publish`);
    await shows(page, "#fault", /only with a page on HTTPS or localhost/);
  }
  await using browser = await launchChromium([
    ...FLAGS,
    "--use-fake-device-for-media-stream=device-count=0",
    "--use-fake-ui-for-media-stream",
  ]);
  await using page = await visit(browser, `${site.origin}/publish`);
  await fails(page, /^No camera was found/);
});

testIn(firefox, "sends a camera and a microphone from /publish, which sub records", async (browser) => {
  await using site = await Site.start();
  await browser.open(`${site.origin}/publish?broadcast=cam`);
  await browser.evaluate("go.click()");
  await until(
    () => browser.evaluate<string>("state.textContent + fault.textContent"),
    (text) => text === "Live",
  );
  const { video, audio } = await record(site, "cam");
  assert.ok(video! >= 10 && audio! >= 50, `${video} and ${audio} frames`);
});
