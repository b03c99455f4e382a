/** A viewer joins a file whose key frames, after the first, are not IDR pictures. */

import assert from "node:assert/strict";
import { Sluice } from "../../tests/support/cli.ts";
import { chromiumWith, testIn } from "../browsers/launchers/mod.ts";
import { Studio } from "../browsers/player/studio.ts";
import { Viewer } from "../browsers/player/viewer.ts";
import { assertPlayable, recorded } from "./support.ts";

testIn(
  chromiumWith(["--autoplay-policy=no-user-gesture-required"]),
  "joins an open GOP of H.264",
  async (browser) => {
    await using studio = new Studio();
    await studio.start();
    const options =
      "-t 40 -map 0 -map 1 -s 160x90 -preset veryfast -x264-params open-gop=1:keyint=30:b-adapt=0";
    const pub = studio.publish("film", await studio.encode("open.mp4", options));
    await using first = new Sluice(["sub", studio.relay!.moqt, "film"]);
    await recorded(first, 70);
    assert.match(pub.stderr.text, /^sluice: the video has open GOPs, .* Try: ffmpeg .*\n$/);

    await using late = new Sluice(["sub", studio.relay!.moqt, "film"]);
    const viewer = await Viewer.open(browser, studio.origin, { broadcast: "film" });
    assert.deepEqual((await viewer.plays({ frames: 90 })).errors, []);
    await recorded(late, 60);
    await late.kill("SIGINT");
    await assertPlayable(late.stdout.bytes, /^avc1\.\w+,mp4a\.40\.2$/);
  },
);
