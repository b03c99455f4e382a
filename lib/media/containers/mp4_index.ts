/** Reads an MP4 that is not fragmented, through its index. */

import { CustomSource, type EncodedPacket, EncodedPacketSink, type InputTrack } from "mediabunny";
import { type Bytes, cutShort, readAll } from "../bytes.ts";
import { MediaError, type Packet } from "../model.ts";
import { PeakMeter } from "../peak_meter.ts";
import { blaming, type Container, formatOf, listTracks, openInput, packetOf } from "./demuxer.ts";
import { traksOf } from "./mp4_boxes.ts";

/** How many seconds of audio before a cut are kept, for the decoder to settle. */
const PRE_ROLL = 0.1;

/** About a day of video with its sound. */
const MAX_SAMPLES = 8_000_000;

const INDEX_ONLY = { metadataOnly: true } as const;

/** The packets of a track that are published. */
interface Stretch {
  readonly track: InputTrack;
  readonly sink: EncodedPacketSink;
  readonly first: EncodedPacket;
  readonly count: number;
}

/** A live track cannot have an edit list, so what the list cuts off is left out, unless decoding the rest needs it. */
export function openIndexed(bytes: Bytes, moov: Uint8Array): Promise<Container> {
  return blaming("index", async () => {
    const input = openInput(
      new CustomSource({
        getSize: () => bytes.size!,
        read: (start, end) => readAll(bytes, { start, size: end - start }),
      }),
    );
    const traks = traksOf(moov);
    const listings = await listTracks(input, traks);
    const stretches: Stretch[] = [];
    // Video begins at the key frame before a cut, and the audio with it.
    let picture = 0;
    for (const track of [...await input.getVideoTracks(), ...await input.getAudioTracks()]) {
      const listing = listings.get(track.id)!;
      const { samples, end } = traks[track.id - 1]!;
      if (listing.usable && samples > MAX_SAMPLES) {
        throw new MediaError("its index is too long", "-c copy");
      }
      const sink = new EncodedPacketSink(track);
      const first = await sink.getKeyPacket(track.isVideoTrack() ? 1e-3 : picture - PRE_ROLL) ??
        await sink.getFirstKeyPacket();
      if (!first && samples > 0) throw cutShort();
      if (!first) continue;
      // Two packets are enough to tell a track in another codec from cover art.
      if (!listing.usable) {
        stretches.push({ track, sink, first, count: Math.min(2, samples) });
        continue;
      }
      if (track.isVideoTrack()) picture = Math.min(picture, first.timestamp);
      const { count, bitrate, last } = await measure(sink, first, end);
      if (last.sequenceNumber + 1 < samples) throw cutShort();
      listing.format = { ...await formatOf(track), bitrate };
      stretches.push({ track, sink, first, count });
    }
    return { name: "mp4", listings, live: false, batches: () => merge(stretches) };
  });
}

/** Walks the index from `first` on. `count` reaches to the last packet that is shown before `end`. */
async function measure(
  sink: EncodedPacketSink,
  first: EncodedPacket,
  end: number,
): Promise<{ count: number; bitrate: number; last: EncodedPacket }> {
  const meter = new PeakMeter();
  let [count, last] = [0, first];
  for (let next: EncodedPacket | null = first; next; next = await sink.getNextPacket(next, INDEX_ONLY)) {
    last = next;
    if (next.timestamp >= end) continue;
    meter.add(next.timestamp, next.duration, next.byteLength);
    count = next.sequenceNumber - first.sequenceNumber + 1;
  }
  return { count, bitrate: meter.peak, last };
}

/** The packets of all tracks, roughly in the order of their times. */
async function* merge(stretches: readonly Stretch[]): AsyncGenerator<Packet[], void> {
  const cursors = new Set(stretches.map((stretch) => ({ ...stretch, packet: stretch.first })));
  while (cursors.size > 0) {
    const cursor = cursors.values().reduce((a, b) => b.packet.timestamp < a.packet.timestamp ? b : a);
    yield [packetOf(cursor.track, cursor.packet)];
    const next = --cursor.count > 0 && await blaming("index", () => cursor.sink.getNextPacket(cursor.packet));
    if (next) cursor.packet = next;
    else cursors.delete(cursor);
  }
}
