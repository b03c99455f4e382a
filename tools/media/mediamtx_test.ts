/** The example's MediaMTX, with ffmpeg as the sender of RTMP and SRT, and Chromium of WHIP. */

import assert from "node:assert/strict";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import { source } from "../../tests/media/support.ts";
import { browserTest, openPage } from "../../tests/support/browser.ts";
import { FLAGS, serve, Sluice, sourceWith } from "../../tests/support/cli.ts";
import { folderWith } from "../../tests/support/folder.ts";
import { findProgram, testWith } from "../../tests/support/programs.ts";
import { freePort } from "../browsers/ports.ts";
import { assertPlayable, recorded } from "./support.ts";

const CONFIG = fileURLToPath(new URL("../../examples/mediamtx.yml", import.meta.url));
const KEY = "change-this-key";
const LONG_LIVED = { lifetime: 200_000 };

/** A relay, and MediaMTX with the example's settings on free ports of loopback. */
async function start() {
  await using stack = new AsyncDisposableStack();
  const relay = stack.use(await serve([], LONG_LIVED));
  const folder = stack.use(folderWith());
  const command = sourceWith(FLAGS).map((word) => `'${word}'`).join(" ");
  Deno.writeTextFileSync(folder.at("sluice"), `#!/bin/sh\nexec ${command} "$@"\n`, { mode: 0o755 });
  const [rtmp, srt, whip, media, rtsp] = Array.from({ length: 5 }, () => `127.0.0.1:${freePort()}`);
  const env = {
    PATH: folder.at("") + delimiter + Deno.env.get("PATH"),
    RELAY: relay.moqt,
    MTX_RTMPADDRESS: rtmp!,
    MTX_SRTADDRESS: srt!,
    MTX_WEBRTCADDRESS: whip!,
    MTX_WEBRTCLOCALUDPADDRESS: media!,
    MTX_RTSPADDRESS: rtsp!,
  };
  const mediamtx = new Sluice([CONFIG], { ...LONG_LIVED, program: [findProgram("mediamtx")!], env });
  // SIGINT lets it end the commands that it has started.
  stack.defer(async () => void await mediamtx.kill("SIGINT").then(() => mediamtx.finish()));
  await mediamtx.stdout.until(/\[SRT\] listener opened/);
  const held = stack.move();
  return { relay, mediamtx, rtmp, srt, whip, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

testWith(["mediamtx", "ffmpeg"], "MediaMTX hands streams with the right key to pub", async (test) => {
  await using site = await start();
  const targets = {
    RTMP: (key: string, path = "studio") => `-f flv rtmp://${site.rtmp}/${path}?user=studio&pass=${key}`,
    SRT: (key: string, path = "studio") =>
      `-f mpegts srt://${site.srt}?streamid=publish:${path}:studio:${key}&pkt_size=1316`,
  };
  const send = (target: string) =>
    new Sluice(
      `-nostdin -v error -re ${source(60)} -c:v libx264 -preset veryfast -g 30 -c:a aac ${target}`.split(" "),
      { program: [findProgram("ffmpeg")!] },
    );
  for (const [protocol, target] of Object.entries(targets)) {
    await test.step(`${protocol} with a wrong key, or another stream's, is refused`, async () => {
      const started = () => site.mediamtx.stdout.text.split("runOnReady command started").length;
      const before = started();
      for (const wrong of [target("wrong"), target(KEY, "other")]) {
        await using sender = send(wrong);
        assert.equal((await sender.exited).code, 1);
      }
      await site.mediamtx.stdout.until(new RegExp(`\\[${protocol}\\].*authentication failed`));
      assert.equal(started(), before);
    });
    await test.step(`${protocol} is recorded, and ends with its sender`, async () => {
      await using sub = new Sluice(["sub", site.relay.moqt, "studio"]);
      await using sender = send(target(KEY));
      await recorded(sub, 60);
      await sender.kill("SIGINT");
      const { code, stderr } = await sub.exited;
      assert.equal(code, 0, stderr);
      await assertPlayable(sub.stdout.bytes, /^avc1\.\w+,mp4a\.40\.2$/);
    });
  }
});

/** Offers the camera and the microphone, with no STUN server and no candidates of its own. Gives the HTTP status. */
const whip = (url: string, key: string, codec: string) =>
  `(async () => {
    globalThis.peer = new RTCPeerConnection();
    const stream = await navigator.mediaDevices.getUserMedia({ audio: true, video: { width: 160, height: 120 } });
    for (const track of stream.getTracks()) {
      const sending = peer.addTransceiver(track, { direction: "sendonly" });
      const { codecs } = RTCRtpSender.getCapabilities(track.kind);
      sending.setCodecPreferences(codecs.filter(({ mimeType }) => /${codec}|opus/.test(mimeType)));
    }
    const offer = await peer.createOffer();
    const headers = { "content-type": "application/sdp", authorization: "Bearer studio:${key}" };
    const response = await fetch("${url}", { method: "POST", headers, body: offer.sdp });
    if (!response.ok) return response.status;
    globalThis.session = new URL(response.headers.get("location"), "${url}");
    await peer.setLocalDescription(offer);
    await peer.setRemoteDescription({ type: "answer", sdp: await response.text() });
    return response.status;
  })()`;

// WebRTC makes MediaMTX listen for mDNS on every interface, so this file runs again where there is only loopback.
if (Deno.networkInterfaces().some(({ name }) => name !== "lo")) {
  testWith(["mediamtx", "chromium", "unshare", "ip"], "WHIP passes in a network of its own", async () => {
    const test = [Deno.execPath(), "test", "--allow-all", "--filter", "WHIP", fileURLToPath(import.meta.url)];
    const { code } = await new Deno.Command("unshare", {
      args: ["--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...test],
    }).spawn().status;
    assert.equal(code, 0);
  });
} else if (findProgram("mediamtx")) {
  browserTest("MediaMTX hands WHIP with the right key to pub", async (browser, test) => {
    await using site = await start();
    const page = await openPage(browser);
    const url = `http://${site.whip}/studio/whip`;
    assert.equal(await page.evaluate(whip(url, "wrong", "H264")), 401);
    assert.doesNotMatch(site.mediamtx.stdout.text, /runOnReady/);
    for (const [codec, codecs] of [["H264", /^avc1\.\w+,opus$/], ["VP8", /^vp8,opus$/]] as const) {
      await test.step(codec, async () => {
        await using sub = new Sluice(["sub", site.relay.moqt, "studio"]);
        assert.equal(await page.evaluate(whip(url, KEY, codec)), 201);
        await recorded(sub, 40);
        await page.evaluate("fetch(session, { method: 'DELETE' }).then(() => peer.close())");
        const { code, stderr } = await sub.exited;
        assert.equal(code, 0, stderr);
        await assertPlayable(sub.stdout.bytes, codecs);
        assert.doesNotMatch(site.mediamtx.stderr.text, /cannot publish/);
      });
    }
  }, [
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
    "--allow-loopback-in-peer-connection",
  ]);
}
