import type * as z from "@zod/mini";
import type { Direction } from "../../session/mod.ts";
import { codeName, DoneCode, RequestCode } from "../../wire/mod.ts";
import { SLUICE_SCHEMA } from "../format.ts";
import { NotATrace, readRecords } from "./records.ts";
import * as schemas from "./schemas.ts";
import type { Timeline } from "./timeline.ts";
import type { TrackFigures, TrackSummary } from "./track_figures.ts";
import { Tracks } from "./tracks.ts";

/** How many control messages, and how many gaps, are listed. */
const MAX_LISTED = { messages: 1000, gaps: 20 } as const;

const CAUSES = new Map([
  ["file_size", "the file reached --trace-file-size"],
  ["folder_size", "the folder reached --trace-dir-size"],
  ["slow_disk", "the disk was too slow"],
  ["write_failed", "the disk refused a write"],
]);

type Ended = z.output<typeof schemas.ENDED>;

/** What a trace says, as `sluice trace --json` prints it. */
export interface Summary {
  /** Whether the trace has every event of a session that has ended. If not, the tracks' figures are too low. */
  readonly complete: boolean;
  /** Why it is not complete, in sentences. */
  readonly problems: readonly string[];
  readonly session: Partial<z.output<typeof schemas.STARTED>> & { readonly started?: string };
  /** Milliseconds from the session's start to the last event. */
  readonly duration: number;
  /** The relay's own counts for the whole session, which a cut or a gap does not affect. Null until it has ended. */
  readonly totals: Omit<Ended, "events" | "events_omitted"> | null;
  readonly tracks: readonly TrackSummary[];
}

/** A control message, as the page lists it. */
export interface ListedMessage {
  readonly time: number;
  readonly direction: Direction;
  readonly text: string;
  readonly track?: TrackFigures;
}

/** All that is learnt from one pass over a trace. */
export class Analysis {
  readonly tracks: Tracks = new Tracks();
  /** The first control messages, and the number of all. */
  readonly messages: ListedMessage[] = [];
  messageCount = 0;
  readonly #timeline?: Timeline;
  readonly #omissions: string[] = [];
  #session?: Summary["session"];
  #ended?: Ended;
  #time = 0;
  #events = 0;
  #damaged = 0;
  #lastIsDamaged = false;

  private constructor(timeline?: Timeline) {
    this.#timeline = timeline;
  }

  /** Reads as much of a trace as there is, and fills `timeline`. Rejects with {@linkcode NotATrace}. */
  static async of(bytes: ReadableStream<Uint8Array<ArrayBuffer>>, timeline?: Timeline): Promise<Analysis> {
    const analysis = new Analysis(timeline);
    await readRecords(bytes, (record) => analysis.#take(record));
    if (!analysis.#session) throw new NotATrace("it is empty");
    return analysis;
  }

  summary(): Summary {
    const problems = [...this.#problems()];
    const { events: _, events_omitted: __, ...totals } = this.#ended ?? {} as Ended;
    return {
      complete: problems.length === 0,
      problems,
      session: this.#session!,
      duration: Math.round(this.#time),
      totals: this.#ended ? totals : null,
      tracks: this.tracks.all.map((track) => track.summary()),
    };
  }

  *#problems(): Generator<string> {
    yield* this.#omissions;
    // A file that is being written, or was cut off, may end in the middle of a record.
    const damaged = this.#damaged - Number(this.#lastIsDamaged && !this.#ended);
    if (damaged > 0) yield `Records that are damaged, and were skipped: ${damaged}.`;
    if (!this.#ended) {
      return yield "The trace has no end: the session is still running, the relay was killed, or the file was cut off.";
    }
    const { events, events_omitted } = this.#ended;
    if (events_omitted > 0) yield `Events that the relay left out: ${events_omitted}. The totals count them.`;
    if (events !== this.#events) yield `The relay wrote ${events} events, and the file has ${this.#events}.`;
  }

  #take(record: unknown): void {
    if (!this.#session) return this.#begin(record);
    const event = schemas.EVENT.safeParse(record).data;
    if (!event && schemas.HEADER.safeParse(record).success) {
      throw new NotATrace("it holds more than one trace. Give one file at a time");
    }
    this.#lastIsDamaged = !event || !this.#apply(event);
    if (this.#lastIsDamaged) this.#damaged++;
    else this.#time = Math.max(this.#time, event!.time);
  }

  #begin(record: unknown): void {
    if (record === undefined) throw new NotATrace("its header is cut off or damaged");
    const trace = schemas.HEADER.safeParse(record).data?.trace;
    if (!trace?.event_schemas.includes(SLUICE_SCHEMA)) {
      throw new NotATrace(`its first record is no qlog header that names ${SLUICE_SCHEMA}`);
    }
    this.#session = { started: trace.common_fields.reference_time.wall_clock_time };
  }

  /** Returns false if the event is damaged. Events that the summary does not need are only counted. */
  #apply({ time, name, data }: z.output<typeof schemas.EVENT>): boolean {
    const read = <T>(schema: z.ZodMiniType<T>, use: (data: T) => void) => {
      const result = schema.safeParse(data);
      if (result.success) use(result.data);
      return result.success;
    };
    const seconds = (ms: number) => `${(ms / 1000).toFixed(1)} s`;
    switch (name) {
      case "sluice:session_ended":
        return read(schemas.ENDED, (ended) => this.#ended = ended);
      case "sluice:trace_cut":
        return read(schemas.CUT, ({ cause }) => {
          this.#omissions.push(`The trace was cut at ${seconds(time)}: ${CAUSES.get(cause) ?? cause}.`);
        });
      case "sluice:trace_gap":
        return read(schemas.GAP, ({ cause, since }) => {
          if (this.#omissions.length >= MAX_LISTED.gaps) return;
          const span = `from ${seconds(since)} to ${seconds(time)}`;
          this.#omissions.push(`The trace has a gap ${span}: ${CAUSES.get(cause) ?? cause}.`);
        });
    }
    this.#events++;
    const direction = name.endsWith("_created") ? "sent" : "received";
    const carried = (track: TrackFigures, size: number) => {
      track.count(direction, size);
      this.#timeline?.add(track, time, { [direction]: size });
    };
    switch (name.replace(/_(created|parsed)$/, "")) {
      case "sluice:session_started":
        return read(schemas.STARTED, (started) => this.#session = { ...started, ...this.#session });
      case "moqt:control_message":
        return read(schemas.CONTROL, ({ message }) => {
          const track = this.tracks.learn(direction, message);
          if (++this.messageCount > MAX_LISTED.messages) return;
          this.messages.push({ time, direction, text: describe(message), track });
        });
      case "moqt:subgroup_object":
      case "moqt:object_datagram":
        return read(schemas.LIVE_OBJECT, ({ track_alias, size }) => {
          carried(this.tracks.ofAlias(direction, track_alias), size);
        });
      case "moqt:fetch_object":
        return read(schemas.FETCH_OBJECT, ({ request_id, size }) => {
          if (size !== undefined) carried(this.tracks.ofRequest(request_id), size);
        });
      case "sluice:object_held":
        return read(schemas.HELD, (held) => {
          const track = this.tracks.named(held);
          track.hold(held.held_for, held.cause);
          this.#timeline?.add(track, time, { hold: Math.round(held.held_for), holdCause: held.cause });
        });
      case "sluice:object_dropped":
        return read(schemas.DROPPED, (dropped) => {
          const track = this.tracks.named(dropped);
          track.drop(dropped.size, dropped.cause);
          this.#timeline?.add(track, time, { drops: 1, dropCauses: [dropped.cause] });
        });
    }
    return true;
  }
}

function describe({ type, error_code, status_code }: z.output<typeof schemas.CONTROL>["message"]): string {
  if (error_code !== undefined) return `${type.toUpperCase()} (${codeName(RequestCode, error_code)})`;
  if (status_code !== undefined) return `${type.toUpperCase()} (${codeName(DoneCode, status_code)})`;
  return type.toUpperCase();
}
