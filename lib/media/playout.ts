/** Turns a file into a live source: repeated, and in real time. */

import type { Clock } from "../clock.ts";
import { type Fragment, type MediaTrack, type Movie, spanOf } from "./model.ts";

/** Sound may outlast the picture by this many seconds and still be taken for an encoder's padding. */
const PADDING = 0.15;

/** The fragments over and over, with times that go on rising and tracks that stay in step. */
export async function* looped(movie: Movie): AsyncGenerator<Fragment, void> {
  const spans = new Map<MediaTrack, { start: number; end: number }>();
  const ends = new Map<MediaTrack, number>();
  for await (const fragment of movie.fragments()) {
    const { track, samples } = fragment;
    const { start, end } = spanOf(fragment);
    spans.set(track, { start: spans.get(track)?.start ?? start, end });
    ends.set(track, samples.at(-1)!.time + samples.at(-1)!.duration);
    yield fragment;
  }
  const longest = (kind: string) =>
    Math.max(0, ...[...spans].map(([track, { start, end }]) => track.kind === kind ? end - start : 0));
  const [video, audio] = [longest("video"), longest("audio")];
  const period = video > 0 && audio < video + PADDING ? video : audio;
  for (let lap = 1; period > 0; lap++) {
    const offsets = new Map<MediaTrack, number>();
    for await (const { track, samples: all } of movie.fragments()) {
      const samples = [];
      for (const sample of all) {
        if (!offsets.has(track)) {
          const exact = Math.round(lap * period * track.timescale);
          const gap = sample.time + exact - ends.get(track)!;
          // Audio frames do not divide the period. A frame that mostly overlaps is dropped, and a gap is closed.
          if (track.kind === "audio" && gap < -sample.duration / 2) continue;
          offsets.set(track, gap < sample.duration / 2 ? exact - gap : exact);
        }
        const time = sample.time + offsets.get(track)!;
        samples.push({ ...sample, time });
        ends.set(track, time + sample.duration);
      }
      if (samples.length > 0) yield { track, samples };
    }
  }
}

/** Gives each fragment when its time has come. */
export async function* paced(
  fragments: AsyncIterable<Fragment>,
  clock: Clock,
): AsyncGenerator<Fragment, void> {
  let origin: number | undefined;
  for await (const fragment of fragments) {
    const due = spanOf(fragment).start * 1000;
    origin ??= clock.now() - due;
    const wait = origin + due - clock.now();
    if (wait > 0) await new Promise<void>((resolve) => clock.after(wait, resolve));
    yield fragment;
  }
}
