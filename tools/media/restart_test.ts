/** `sluice sub` while its publisher is killed. The relay takes seconds to notice, which makes these slow. */

import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { DEMO } from "../../tests/media/support.ts";
import { serve, Sluice } from "../../tests/support/cli.ts";
import { testWith } from "../../tests/support/programs.ts";
import { assertPlayable, recorded } from "./support.ts";

const CODECS = /^avc1\.\w+,mp4a\.40\.2$/;
const LONG_LIVED = { lifetime: 120_000 };

testWith(["ffmpeg"], "a recording goes on across restarts of pub, until none comes in time", async () => {
  await using relay = await serve([], LONG_LIVED);
  const publish = () => new Sluice(["pub", relay.moqt, "film", "--loop", fileURLToPath(DEMO)]);
  await using sub = new Sluice(["sub", relay.moqt, "film"], LONG_LIVED);
  await using hasty = new Sluice(["sub", relay.moqt, "film", "--wait", "500ms"]);
  await using strict = new Sluice(["sub", relay.moqt, "film", "--reliable"]);
  await using first = publish();
  await Promise.all([sub, hasty, strict].map((each) => recorded(each, 45)));

  // This successor comes after the relay has given the first up.
  await first.kill("SIGKILL");
  await sub.stderr.until(/INTERNAL_ERROR.*; waiting up to 30 s for a publisher of video\n/);
  assert.match((await hasty.exited).stderr, /INTERNAL_ERROR.*, and no publisher came within 0\.5 s\n$/);
  assert.deepEqual([(await hasty.exited).code, (await strict.exited).code], [1, 1]);
  const lost = (await assertPlayable(hasty.stdout.bytes, CODECS)).of("video").length;
  await using second = publish();
  await recorded(sub, lost + 90);

  // This one comes while the relay still counts its predecessor.
  await second.kill("SIGKILL");
  await using _third = publish();
  await recorded(sub, lost + 180);
  assert.equal((await sub.kill("SIGINT")).code, 0);
  const video = (await assertPlayable(sub.stdout.bytes, CODECS)).of("video");
  const { time, track } = video.at(-1)!;
  assert.ok(time / track.timescale < video.length / 30 + 1, "the pauses are left out");
});
