/** Turns the packets of several tracks into frames whose times are never negative, never go back and stay in step. */

import { DecodeTimes, MAX_DEPTH, reorderDepth } from "./decode_times.ts";
import { type Closed, GopCloser } from "./h264/gop_closer.ts";
import type { Frame, MediaTrack, Packet } from "./model.ts";

/** A step back of more seconds than this is no encoder's rounding. */
const RESTART = 0.25;

/** The seconds that a frame lasts when nothing tells. */
const USUAL_STEP = 1 / 30;

/** The samples of which a frame of sound lasts a multiple. */
const SOUND_UNIT = { aac: 1024, opus: 120 } as const;

/** How to place the packets. */
export interface TimelineOptions {
  /** The first packets, which show where the times begin and how far pictures are reordered. Their data is not read. */
  readonly opening: readonly Packet[];
  /** Whether the first frame gets the time 0. Otherwise times are changed only if some would be negative. */
  readonly fromZero?: boolean;
  /** Whether a frame may wait for the next of its track, which tells its true duration. */
  readonly patient?: boolean;
  /** If given, the open GOPs of H.264 are closed, and it is told of each. */
  readonly onOpenGop?: (outcome: NonNullable<Closed["gop"]>) => void;
}

/** How far a track has been placed. */
interface Lane {
  readonly track: MediaTrack;
  readonly closer?: GopCloser;
  readonly depth: number;
  /** The usual duration of a frame, in seconds. */
  readonly step: number;
  /** The seconds that are added to the times of its packets. */
  shift: number;
  /** How many of the splices it has been through. */
  splices: number;
  /** Whether a packet since its last key frame has asked for a splice. */
  restart?: boolean;
  /** When the key frame that decoding began with is shown, until the next key frame. */
  entry?: number;
  decodeTimes?: DecodeTimes;
  last?: Frame;
  /** Whether `last` has yet to be given out. */
  held?: boolean;
  /** When the latest of its frames stops being shown, in seconds. */
  end: number;
}

/** The usual seconds from one frame of a track to the next, if these packets tell. */
export function stepOf(packets: readonly Packet[]): number | undefined {
  const times = packets.map(({ time }) => time).sort((a, b) => a - b);
  const steps = times.slice(1).map((time, at) => time - times[at]!);
  const median = steps.toSorted((a, b) => a - b)[steps.length >> 1] ?? 0;
  // The mean undoes a container's rounding, and leaving out the odd steps undoes its gaps.
  const usual = steps.filter((step) => Math.abs(step - median) <= median / 2);
  return usual.reduce((sum, step) => sum + step, 0) / usual.length || packets[0]?.duration || undefined;
}

/** A track's packets until its times start over. */
function firstRun(packets: readonly Packet[]): readonly Packet[] {
  const end = packets.findIndex(({ key, time }, at) => key && at > 0 && time < packets[at - 1]!.time);
  return end < 0 ? packets : packets.slice(0, end);
}

/** One pass through a set of tracks. */
export class Timeline {
  readonly #lanes = new Map<number, Lane>();
  readonly #patient: boolean;
  readonly #onOpenGop: TimelineOptions["onOpenGop"];
  /** The latest splice, whose shift all tracks take up so that they stay in step. */
  #splice = { count: 0, shift: 0 };

  /** @param tracks The tracks by the ID that their packets have. Packets of others are ignored. */
  constructor(
    tracks: ReadonlyMap<number, MediaTrack>,
    { opening, fromZero, patient = false, onOpenGop }: TimelineOptions,
  ) {
    this.#patient = patient;
    this.#onOpenGop = onOpenGop;
    let start = Infinity;
    for (const [id, track] of tracks) {
      const packets = firstRun(opening.filter((packet) => packet.track === id));
      const depth = track.format.kind === "video" ? reorderDepth(packets.map(({ time }) => time)) : 0;
      const step = stepOf(packets) ?? USUAL_STEP;
      const { codec, description } = track.format.config;
      const closer = onOpenGop && codec.startsWith("avc")
        ? new GopCloser(description as Uint8Array)
        : undefined;
      this.#lanes.set(id, { track, closer, depth, step, shift: 0, splices: 0, end: -Infinity });
      start = Math.min(start, (packets.find(({ key }) => key)?.time ?? Infinity) - depth * step);
    }
    if (start < (fromZero ? Infinity : 0)) this.#splice.shift = -start;
    for (const lane of this.#lanes.values()) lane.shift = this.#splice.shift;
  }

  /** The frames that are ready once this packet has come. Video that cannot be decoded gives none. */
  place(packet: Packet): Frame[] {
    const lane = this.#lanes.get(packet.track);
    if (!lane) return [];
    const sample = lane.track.toSample(packet.data);
    const { data, gop }: Closed = lane.closer?.take(sample, packet.key) ?? { data: sample };
    if (gop) this.#onOpenGop!(gop);
    // The pictures that are left out leave a gap in decoding, which Media Source Extensions allow only before a key frame.
    if (gop === "closed") lane.decodeTimes = undefined;
    if (data.length === 0 || !this.#admit(lane, packet)) return [];
    const { track, last, held } = lane;
    const ticks = (seconds: number) => Math.round(seconds * track.timescale);
    let shown = ticks(packet.time + lane.shift);
    let duration = ticks(packet.duration);
    let time: number;
    if (track.format.kind === "video") {
      lane.decodeTimes ??= new DecodeTimes(lane.depth, shown, ticks(lane.step));
      time = Math.max(lane.decodeTimes.next(shown), last ? last.time + 1 : 0);
    } else {
      const unit = track.format.config.codec === "opus" ? SOUND_UNIT.opus : SOUND_UNIT.aac;
      if (track.format.rounded) duration = unit * Math.round(duration / unit);
      // Sound has no seam where its times were merely rounded.
      const seamless = last && Math.abs(shown - last.time - last.duration) < duration / 2;
      time = shown = seamless ? last.time + last.duration : Math.max(shown, last ? last.time + 1 : 0);
    }
    const ready = held ? [{ ...last!, duration: time - last!.time }] : [];
    lane.held = this.#patient && (track.format.kind === "video" || duration <= 0);
    if (duration <= 0) duration = Math.max(1, ticks(lane.step));
    lane.last = { track, time, duration, delay: shown - time, key: packet.key, data };
    lane.end = Math.max(lane.end, (shown + duration) / track.timescale);
    return lane.held ? ready : [...ready, lane.last];
  }

  /** The frames that were waiting for a successor. */
  flush(): Frame[] {
    const lanes = [...this.#lanes.values()].filter(({ held }) => held);
    for (const lane of lanes) lane.held = false;
    return lanes.map(({ last }) => last!);
  }

  /** Tells whether the packet can be decoded, and splices the track if its times start over with it. */
  #admit(lane: Lane, { time, key, restart }: Packet): boolean {
    lane.restart ||= restart;
    if (!key) {
      // In an open GOP, the pictures that are shown before the key frame need the GOP before it.
      return !lane.restart && !!lane.decodeTimes && time >= (lane.entry ?? -Infinity);
    }
    const before = lane.last && lane.last.time / lane.track.timescale;
    if (before === undefined) {
      [lane.shift, lane.splices] = [this.#splice.shift, this.#splice.count];
      if (time + lane.shift < -1e-6) return false;
    } else if (lane.restart || time + lane.shift < before - RESTART) {
      if (lane.splices === this.#splice.count) {
        const latest = Math.max(...this.#lanes.values().map(({ end }) => end));
        this.#splice = { count: lane.splices + 1, shift: latest - time };
      }
      lane.splices = this.#splice.count;
      lane.shift = Math.max(this.#splice.shift, lane.end - time);
      lane.decodeTimes = undefined;
    } else if (time + lane.shift > lane.end + MAX_DEPTH * lane.step) {
      // More is missing before this key frame than reordering explains, so decoding begins anew.
      lane.decodeTimes = undefined;
    }
    lane.restart = false;
    lane.entry = lane.decodeTimes ? undefined : time;
    return true;
  }
}
