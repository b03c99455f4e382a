/** Turns a file into a live source: in the order of time, repeated, and in real time. */

import type { Clock } from "../clock.ts";
import { type Frame, type MediaTrack, type Movie, spanOf } from "./model.ts";

/** Sound may outlast the picture by this many seconds and still be taken for an encoder's padding. */
const PADDING = 0.15;

/** How many seconds of one track are read ahead in search of another's next frame. */
const READ_AHEAD = 20;

/** The frames in the order of their times, though a file may hold many seconds of one track in a row. */
export async function* interleaved(
  frames: AsyncIterable<Frame>,
  tracks: readonly MediaTrack[],
): AsyncGenerator<Frame, void> {
  const queues = new Map(tracks.map((track): [MediaTrack, Frame[]] => [track, []]));
  const all = [...queues.values()];
  const startOf = (frame?: Frame) => frame ? spanOf(frame).start : Infinity;
  const earliest = () => all.reduce((a, b) => startOf(b[0]) < startOf(a[0]) ? b : a);
  let failure: { error: unknown } | undefined;
  try {
    for await (const frame of frames) {
      queues.get(frame.track)!.push(frame);
      while (all.every((queue) => queue.length > 0) || startOf(earliest()[0]) < startOf(frame) - READ_AHEAD) {
        yield earliest().shift()!;
      }
    }
  } catch (error) {
    failure = { error };
  }
  for (let frame; (frame = earliest().shift());) yield frame;
  if (failure) throw failure.error;
}

/** The frames over and over, with times that go on rising and tracks that stay in step. */
export async function* looped(movie: Movie): AsyncGenerator<Frame, void> {
  const spans = new Map<MediaTrack, { start: number; end: number }>();
  const ends = new Map<MediaTrack, number>();
  for await (const frame of movie.frames()) {
    const { start, end } = spanOf(frame);
    spans.set(frame.track, { start: spans.get(frame.track)?.start ?? start, end });
    ends.set(frame.track, frame.time + frame.duration);
    yield frame;
  }
  const longest = (kind: string) =>
    Math.max(0, ...[...spans].map(([{ format }, { start, end }]) => format.kind === kind ? end - start : 0));
  const [video, audio] = [longest("video"), longest("audio")];
  const period = video > 0 && audio < video + PADDING ? video : audio;
  for (let lap = 1; period > 0; lap++) {
    const offsets = new Map<MediaTrack, number>();
    for await (const frame of movie.frames()) {
      const { track, duration } = frame;
      if (!offsets.has(track)) {
        const exact = Math.round(lap * period * track.timescale);
        const gap = frame.time + exact - ends.get(track)!;
        // Audio frames do not divide the period. A frame that mostly overlaps is dropped, and a gap is closed.
        if (track.format.kind === "audio" && gap < -duration / 2) continue;
        offsets.set(track, gap < duration / 2 ? exact - gap : exact);
      }
      const time = frame.time + offsets.get(track)!;
      ends.set(track, time + duration);
      yield { ...frame, time };
    }
  }
}

/** Gives each frame when its time has come. */
export async function* paced(frames: AsyncIterable<Frame>, clock: Clock): AsyncGenerator<Frame, void> {
  let origin: number | undefined;
  for await (const frame of frames) {
    const due = spanOf(frame).start * 1000;
    origin ??= clock.now() - due;
    const wait = origin + due - clock.now();
    if (wait > 0) await new Promise<void>((resolve) => clock.after(wait, resolve));
    yield frame;
  }
}
