import assert from "node:assert/strict";
import { Playhead } from "../../../lib/web/player/playhead.ts";

/** Plays frames of 20 ms that each take `transit(time)` to come, in order. Gives the time of each that came too late. */
function play(playhead, { from = 0, to, transit, shift = 0, kind = "audio" }) {
  const late = [];
  for (let time = from, now = 0; time < to; time += 20) {
    now = Math.max(now, time + transit(time));
    if (playhead.at(now) > time + shift) late.push(time);
    playhead.arrived(kind, time + shift, { now });
  }
  return late;
}

Deno.test("On a steady link the buffer is short, and nothing is late", () => {
  const playhead = new Playhead();
  assert.deepEqual(play(playhead, { to: 60_000, transit: (time) => 30 + time % 7 }), []);
  assert.ok(playhead.buffer < 60, `${playhead.buffer} ms`);
});

Deno.test("A delay that comes every ten seconds breaks the sound once, and is forgotten when it stops", () => {
  const playhead = new Playhead();
  assert.deepEqual(play(playhead, { to: 60_000, transit: (time) => time % 10_000 === 5000 ? 330 : 30 }), [
    5000,
  ]);
  assert.deepEqual(play(playhead, { from: 60_000, to: 100_000, transit: () => 30 }), []);
  assert.ok(playhead.buffer < 60, `${playhead.buffer} ms`);
});

Deno.test("After a long stall it is at the live edge again at once", () => {
  const playhead = new Playhead();
  play(playhead, { to: 14_000, transit: (time) => time === 5000 ? 8000 : 30 });
  assert.ok(playhead.at(14_030) > 14_000 - 500, `${playhead.at(14_030)}`);
});

for (const shift of [-3_600_000, -2000, 2000, 3_600_000]) {
  Deno.test(`Timestamps that jump by ${shift} ms are followed`, () => {
    const playhead = new Playhead();
    play(playhead, { to: 5000, transit: () => 30 });
    const late = play(playhead, { from: 6100, to: 9000, transit: () => 30, shift });
    assert.ok(late.length <= 1 && playhead.at(9000) > 9000 + shift - 150, `${late}: ${playhead.at(9000)}`);
  });
}

Deno.test("A publisher's clock that runs fast or slow neither breaks the sound nor fills the buffer", () => {
  for (const drift of [0.001, -0.001]) {
    const playhead = new Playhead();
    assert.deepEqual(play(playhead, { to: 600_000, transit: (time) => 1000 + drift * time }), []);
    assert.ok(playhead.buffer < 100, `${playhead.buffer} ms`);
  }
});

Deno.test("A late picture slows the playhead gently, until the two are in step", () => {
  const playhead = new Playhead();
  let before = -Infinity;
  for (let now = 0; now < 40_000; now += 20) {
    playhead.arrived("audio", now, { now });
    if (now > 2000) playhead.arrived("video", now - 400, { now });
    assert.ok(playhead.at(now) - before > 19, `it went from ${before} to ${playhead.at(now)}`);
    before = playhead.at(now);
  }
  assert.ok(playhead.buffer > 400 && playhead.buffer < 500, `${playhead.buffer} ms`);
});

Deno.test("The backlog that a backup encoder begins with does not lengthen the buffer", () => {
  const playhead = new Playhead();
  play(playhead, { to: 5000, transit: () => 30 });
  playhead.catchUp(6030);
  play(playhead, { from: 5100, to: 8000, transit: (time) => time === 5100 ? 930 : 30, shift: -800 });
  assert.ok(playhead.buffer < 100, `${playhead.buffer} ms`);
});
