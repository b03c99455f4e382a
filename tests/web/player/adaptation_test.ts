import assert from "node:assert/strict";
import { Adaptation } from "../../../lib/web/player/adaptation.ts";

const RATES = [300, 800, 1500];

/** Runs three renditions on a link of `capacity(now)` kbit/s, and gives the times at which each level began. */
function run(capacity, { seconds = 120, level = 2 } = {}) {
  const adaptation = new Adaptation(RATES.length, { level, now: 0 });
  const moves = [];
  for (let now = 200; now < seconds * 1000; now += 200) {
    const { level, trying } = adaptation;
    const health = (rate) => ({ cut: false, behind: rate > capacity(now) ? 1000 : 50 });
    adaptation.review(
      now,
      health(RATES[level]),
      trying ? health(RATES[level] + RATES[level + 1]) : undefined,
    );
    if (adaptation.level !== level) moves.push([now, adaptation.level]);
  }
  return moves;
}

Deno.test("On a narrow link it goes down to what fits within 5 s, and stays there", () => {
  const moves = run(() => 700);
  assert.deepEqual(moves.map(([, level]) => level), [1, 0]);
  assert.ok(moves[1][0] < 5000);
});

Deno.test("Whenever the link clears, it is up a level within 17 s, and goes on to the top", () => {
  for (let clearsAt = 5000; clearsAt < 80_000; clearsAt += 1000) {
    const [, , [first], [, top]] = run((now) => now < clearsAt ? 700 : 9000);
    assert.ok(first - clearsAt < 17_000 && top === 2, `cleared at ${clearsAt}, up at ${first}`);
  }
});

Deno.test("A cut Group moves it down, but not while a new subscription is catching up", () => {
  const adaptation = new Adaptation(2, { level: 1, now: 0 });
  const levels = [1000, 2000].map((now) => {
    adaptation.review(now, { cut: true, behind: 0 });
    return adaptation.level;
  });
  assert.deepEqual(levels, [1, 0]);
});

Deno.test("A rendition that passes its trial and then fails is left alone for half a minute", () => {
  const adaptation = new Adaptation(2, { level: 0, now: 0 });
  const ups = [];
  for (let now = 0; now < 100_000; now += 200) {
    const { level } = adaptation;
    adaptation.review(now, { cut: level === 1, behind: 0 }, { cut: false, behind: 0 });
    if (adaptation.level > level) ups.push(now);
  }
  assert.ok(ups.length > 1 && ups.slice(1).every((time, index) => time - ups[index] > 30_000), `${ups}`);
});
