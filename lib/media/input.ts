/** Opens a file or a pipe, and learns from its opening what its tracks are. */

import { encoding, PROMPT } from "./advice.ts";
import type { Bytes } from "./bytes.ts";
import { toTrack } from "./cmaf.ts";
import { type Container, type Listing, openContainer } from "./containers/mod.ts";
import { type Frame, MediaError, type MediaTrack, type Movie, type Packet } from "./model.ts";
import { PeakMeter } from "./peak_meter.ts";
import { interleaved } from "./playout.ts";
import { stepOf, Timeline, type TimelineOptions } from "./timeline.ts";

export { type Bytes, fileBytes, memoryBytes, pipeBytes } from "./bytes.ts";

/** The seconds of media that are read before anything is published: at least, and at most while a track has not begun. */
const OPENING = { pipe: { least: 1, most: 12 }, file: { least: 10, most: 60 } } as const;

/** The packets at which an opening ends whatever their times say. */
const MAX_OPENING = 50_000;

const TAKEN = { video: "H.264, HEVC, AV1, VP9 or VP8", audio: "AAC or Opus" } as const;

const NOTHING = new Uint8Array();

/** What to do while reading. */
export interface MovieOptions {
  /** Told the seconds that each part of a pipe lasts, and the options with which ffmpeg makes them shortest. */
  readonly onBatch?: (seconds: number, cure: string) => void;
  /** Told of each open GOP of H.264, and whether it could be closed. */
  readonly onOpenGop?: TimelineOptions["onOpenGop"];
}

/** The first packets of a container. */
interface Opening {
  /** A file's have no data, since it is read again. */
  readonly packets: Packet[];
  /** For each track, the data of its first key frame and its bitrate from there on. */
  readonly begun: Map<number, { keyFrame: Uint8Array; meter: PeakMeter }>;
  /** What ended it, if reading failed. */
  failure?: MediaError;
}

/** Throws a MediaError if the input cannot be published. */
export async function openMovie(
  bytes: Bytes,
  { onBatch, onOpenGop = () => {} }: MovieOptions = {},
): Promise<Movie> {
  const container = await openContainer(bytes);
  const { live, listings } = container;
  const batches = async function* (): AsyncGenerator<Packet[], void> {
    for await (const batch of container.batches()) {
      if (live && batch.length > 1) onBatch?.(lengthOf(batch), PROMPT[container.name]);
      yield batch;
    }
  };
  const rest = batches();
  const opening = await readOpening(container, rest);
  checkCodecs(listings, opening.packets);
  const tracks = new Map<number, MediaTrack>();
  const skipped: string[] = [];
  for (const [id, { codec, usable, format }] of listings) {
    const begun = opening.begun.get(id);
    if (!format || !begun) {
      skipped.push(`track ${id} (${codec}${usable ? ", with no frames" : ""})`);
      continue;
    }
    const bitrate = Math.max(format.bitrate ?? 0, begun.meter.peak);
    const step = format.kind === "video" && stepOf(opening.packets.filter(({ track }) => track === id));
    const track = await toTrack({ ...format, bitrate }, begun.keyFrame);
    tracks.set(id, { ...track, framerate: step ? framerateOf(step, format.rounded) : undefined });
  }
  if (tracks.size === 0) {
    const declared = listings.values().some(({ kind }) => kind);
    throw opening.failure ?? new MediaError(declared ? "it has no frames" : "it has no video or audio track");
  }
  async function* frames(): AsyncGenerator<Frame, void> {
    const timeline = new Timeline(tracks, { opening: opening.packets, patient: !live, onOpenGop });
    if (live) yield* opening.packets.splice(0).flatMap((packet) => timeline.place(packet));
    if (live && opening.failure) throw opening.failure;
    for await (const batch of live ? rest : batches()) {
      yield* batch.flatMap((packet) => timeline.place(packet));
    }
    yield* timeline.flush();
  }
  const all = [...tracks.values()];
  return { tracks: all, skipped, live, frames: live ? frames : () => interleaved(frames(), all) };
}

async function readOpening(
  { live, listings }: Container,
  batches: AsyncIterator<Packet[]>,
): Promise<Opening> {
  const { least, most } = live ? OPENING.pipe : OPENING.file;
  const opening: Opening = { packets: [], begun: new Map() };
  const { packets, begun } = opening;
  const spans = new Map<number, { start: number; length: number }>();
  const enough = () => {
    const lengths = [...listings].filter(([, { usable }]) => usable).map(([id]) =>
      spans.get(id)?.length ?? 0
    );
    if (lengths.length === 0) return packets.length > 2 * listings.size;
    return Math.min(...lengths) >= least || Math.max(...lengths) >= most || packets.length >= MAX_OPENING;
  };
  try {
    for (let next; !enough() && !(next = await batches.next()).done;) {
      for (const packet of next.value) {
        const { track, time, duration, key, data } = packet;
        packets.push(live ? packet : { ...packet, data: NOTHING });
        if (key && !begun.has(track)) begun.set(track, { keyFrame: data, meter: new PeakMeter() });
        if (!begun.has(track)) continue;
        begun.get(track)!.meter.add(time, duration, data.length);
        const start = spans.get(track)?.start ?? time;
        spans.set(track, { start, length: Math.abs(time - start) });
      }
    }
  } catch (error) {
    // What comes before the damage is still published.
    if (!(error instanceof MediaError)) throw error;
    opening.failure = error;
  }
  return opening;
}

/** Throws if all the video, or all the audio, is in a codec that is not published. A single picture is cover art. */
function checkCodecs(listings: ReadonlyMap<number, Listing>, packets: readonly Packet[]): void {
  const [video, audio] = (["video", "audio"] as const).map((kind) => {
    const all = [...listings].filter(([, listing]) => listing.kind === kind);
    if (all.some(([, { usable }]) => usable)) return undefined;
    const least = kind === "video" ? 2 : 1;
    const found = all.find(([id]) => packets.filter(({ track }) => track === id).length >= least);
    return found && `its ${kind} is ${found[1].codec}, not ${TAKEN[kind]}`;
  });
  if (!video && !audio) return;
  throw new MediaError(
    [video, audio].filter(Boolean).join(", and "),
    encoding({ video: !!video, audio: !!audio }),
  );
}

/** The most seconds that one track has in these packets. */
function lengthOf(packets: readonly Packet[]): number {
  const lengths = Map.groupBy(packets, ({ track }) => track).values()
    .map((own) => own.length > 1 ? own.reduce((sum, { duration }) => sum + duration, 0) : 0);
  return Math.max(...lengths);
}

/** Times in milliseconds cannot tell the rate to more than a tenth. */
function framerateOf(step: number, rounded?: boolean): number {
  return Number((1 / step).toFixed(rounded ? 1 : 3));
}
