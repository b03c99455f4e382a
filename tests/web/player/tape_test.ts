import assert from "node:assert/strict";
import { stereoOf } from "../../../lib/web/player/sound/stereo.ts";
import { Tape } from "../../../lib/web/player/sound/tape.ts";

const RATE = 48_000;
const tone = (time) => Math.sin(2 * Math.PI * 440 * time);

/** Pieces of 1,024 samples of the tone, whose timestamps are rounded to milliseconds. */
function fill(tape, { rate = 44_100, pieces = 80, origin = 0, skips = () => false } = {}) {
  for (let index = 0; index < pieces; index++) {
    const time = index * 1024 / rate;
    const samples = Float32Array.from({ length: 1024 }, (_, at) => tone(time + at / rate));
    if (!skips(index)) tape.add({ time: origin + Math.round(time * 1000) / 1000, rate, planes: [samples] });
  }
}

/** 1.5 s of the right channel, with the head steered to `aim(time)`. */
function played(tape, aim = (time) => time) {
  const samples = [];
  for (let at = 0; at < 1.5 * RATE; at += 128) {
    const channels = [new Float32Array(128), new Float32Array(128)];
    tape.play(channels, aim(at / RATE));
    samples.push(...channels[1]);
  }
  return samples;
}

const steepest = (samples) =>
  samples.reduce((most, each, at) => Math.max(most, Math.abs(each - (samples[at - 1] ?? 0))), 0);

Deno.test("Sound of another rate, with rounded timestamps and copies, comes out as it went in", () => {
  const tape = new Tape(RATE);
  fill(tape);
  fill(tape, { skips: (index) => index < 70 });
  const error = played(tape).slice(200).map((each, at) => Math.abs(each - tone((at + 200) / RATE)));
  assert.ok(error.every((each) => each < 0.005));
});

Deno.test("A playhead that runs slow is followed with no gap and no click", () => {
  const tape = new Tape(RATE);
  fill(tape);
  const samples = played(tape, (time) => 0.98 * time);
  const cycles = samples.filter((each, at) => each >= 0 && samples[at - 1] < 0).length;
  assert.ok(
    steepest(samples) < 0.07 && cycles < 655 && cycles > 645,
    `${steepest(samples)}, ${cycles} cycles`,
  );
});

Deno.test("A hole is silent for as long as it is, and what follows keeps its time", () => {
  const tape = new Tape(RATE);
  fill(tape, { rate: RATE, skips: (index) => index >= 15 && index < 30 });
  const samples = played(tape);
  assert.ok(samples.slice(15 * 1024 + 100, 30 * 1024).every((each) => each === 0));
  assert.ok(Math.abs(samples[40_000] - tone(40_000 / RATE)) < 0.005 && steepest(samples) < 0.08);
});

Deno.test("Timestamps that start over are played", () => {
  const tape = new Tape(RATE);
  fill(tape, { origin: 7200 });
  fill(tape);
  assert.ok(Math.abs(played(tape)[10_000] - tone(10_000 / RATE)) < 0.005);
});

Deno.test("The centre of 5.1 is heard on both sides", () => {
  const planes = [0, 0, 1, 0, 0, 0].map((level) => Float32Array.of(level));
  assert.deepEqual(stereoOf(planes).map(([sample]) => sample), [0.5, 0.5]);
});
