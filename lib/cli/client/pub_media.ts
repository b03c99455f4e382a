/** `sluice pub` without `--track`. */

import { setTimeout as sleep } from "node:timers/promises";
import type { SessionSeries } from "../../client/mod.ts";
import { systemClock } from "../../clock.ts";
import * as media from "../../media/mod.ts";
import { checkDelivered, type ClientFlags, withClient } from "./client_command.ts";
import type { Input } from "./input.ts";
import { say } from "../report.ts";
import { StatusLine } from "./status_line.ts";
import { UsageError } from "../usage.ts";

/** A fragment arrives when it is whole, so its length in seconds adds to the delay. */
const LONG_FRAGMENT = 0.5;

/** How many seconds a pipe may be ahead of the clock before it is taken for a file that is not being paced. */
const AHEAD = { running: 10, ended: 2.5 } as const;

/** A pipe's opening goes out at once, so viewers who were waiting get this long to read the catalog and subscribe. */
const HEAD_START_MS = 300;

/** What the user is told of H.264 whose key frames are not IDR pictures. */
const OPEN_GOP = {
  closed:
    "the video has open GOPs, so the few frames before each key frame are left out, which lets viewers join there",
  open: "the video has key frames that are not IDR pictures, and some browsers cannot join at those",
} as const;

/** What to publish. */
export interface MediaJob extends ClientFlags {
  readonly namespace: string;
  readonly input: Input;
  readonly loop?: boolean;
  readonly firstGroup?: number;
}

/** Publishes media until it ends or the user stops it. */
export async function pubMedia(url: URL, job: MediaJob): Promise<void> {
  const { namespace, input, loop, firstGroup } = job;
  const { path, descriptor, size } = input;
  if (loop && size === undefined) throw new UsageError("--loop needs a FILE that can be read again");
  if (path === undefined && Deno.stdin.isTerminal()) {
    throw new UsageError("name a media FILE, pipe one in from ffmpeg, or add --track NAME to publish lines");
  }
  const bytes = size === undefined ? media.pipeBytes(input.chunks()) : media.fileBytes(descriptor, size);
  const status = new StatusLine();
  const notify = (text: string) => {
    status.clear();
    say(text);
  };
  let [opened, toldLong] = [false, false];
  const onBatch = (seconds: number, cure: string) => {
    if (toldLong || !(toldLong = seconds > LONG_FRAGMENT)) return;
    notify(
      `a fragment is ${Math.round(1000 * seconds)} ms long, which adds as much delay: give ffmpeg ${cure}`,
    );
  };
  const toldOpen = new Set<string>();
  const onOpenGop = (outcome: keyof typeof OPEN_GOP) => {
    const cure = media.encoding({ video: true, audio: false });
    if (!toldOpen.has(outcome)) notify(OPEN_GOP[outcome] + advice({ cure }, path));
    toldOpen.add(outcome);
  };
  try {
    await withClient(
      url,
      { ...job, live: true, reconnect: true, notify },
      async (reconnecting, { requested, signal }) => {
        const began = systemClock.now();
        const movie = await Promise.race([media.openMovie(bytes, { onBatch, onOpenGop }), requested]);
        if (!movie) return;
        opened = true;
        if (movie.skipped.length > 0) notify(`leaving out ${movie.skipped.join(", ")}`);
        if (movie.tracks.some(media.hasOwnLayout)) {
          const cure = media.encoding({ video: false, audio: true });
          notify(
            `browsers cannot play this AAC, whose channel layout is not a standard one${
              advice({ cure }, path)
            }`,
          );
        }
        const source = loop ? media.looped(movie) : movie.frames();
        const frames = movie.live ? source : media.paced(source, systemClock);
        const options = { namespace, tracks: movie.tracks, clock: systemClock };
        const broadcast = await Promise.race([
          media.Broadcast.open(reconnecting, { ...options, firstGroup }),
          requested,
        ]);
        if (!broadcast) return;
        status.show(progress(namespace, broadcast, reconnecting));
        try {
          if (movie.live) await sleep(HEAD_START_MS);
          await Promise.race([send(frames, broadcast, { began, notify }), requested, broadcast.failed]);
        } finally {
          await broadcast.end();
        }
        checkDelivered(reconnecting, signal);
      },
    );
  } catch (error) {
    if (!(error instanceof media.MediaError)) throw error;
    const text = `cannot publish ${path ?? "standard input"}: ${error.message}${advice(error, path)}`;
    throw opened ? new Error(text) : new UsageError(text);
  } finally {
    status.end();
  }
}

/** The URL is not repeated, since its query may hold a token. */
function advice({ cure }: { cure?: string }, path = "INPUT"): string {
  if (!cure) return "";
  const input = /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
  return `. Try: ffmpeg -re -i ${input} ${cure} ${media.PROMPT.mp4} - | sluice pub URL NAMESPACE`;
}

/** Sends the frames, and warns if they come faster than the time since `began`, when reading began. */
async function send(
  frames: AsyncIterable<media.Frame>,
  broadcast: media.Broadcast,
  { began, notify }: { began: number; notify: (text: string) => void },
): Promise<void> {
  let origin: number | undefined;
  let [ahead, toldFast] = [0, false];
  const tellFast = () => {
    if (!toldFast) {
      notify("the input comes faster than real time, so viewers miss some: give ffmpeg -re before -i");
    }
    toldFast = true;
  };
  for await (const frame of frames) {
    const { start } = media.spanOf(frame);
    origin ??= start;
    if ((ahead = start - origin - (systemClock.now() - began) / 1000) > AHEAD.running) tellFast();
    broadcast.write(frame);
  }
  if (origin === undefined) throw new media.MediaError("it has no frames");
  if (ahead > AHEAD.ended) tellFast();
}

function progress(
  namespace: string,
  broadcast: media.Broadcast,
  reconnecting: SessionSeries,
): () => string {
  const codecs = broadcast.tracks.map(({ track }) => track.format.config.codec).join(" + ");
  const began = systemClock.now();
  let before = { at: began, bytes: 0 };
  return () => {
    const now = { at: systemClock.now(), bytes: broadcast.bytes };
    const rate = Math.round(8 * (now.bytes - before.bytes) / (now.at - before.at));
    before = now;
    const seconds = Math.round((now.at - began) / 1000);
    const time = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
    return `${
      reconnecting.connected ? "live" : "reconnecting"
    }  ${time}  ${rate} kbit/s  ${codecs}  ${namespace}`;
  };
}
