import type { Tally } from "../shape/mod.ts";
import type { TrackTurn } from "./events.ts";

type Event = NonNullable<TrackTurn["event"]>;

/** A track that has a publisher on some thread. */
interface Run {
  threads: number;
  /** The latest start on one thread, which was no news since the track was running on another. */
  start?: Event;
  /** The ends on some threads, added up, which were no news since the track went on at another. */
  end?: Event;
  /** Whether the track has started over while it was moving between threads. */
  hasRestarted?: boolean;
}

/** Makes one relay's track events of its threads'. A track starts with the first thread that has a publisher, and ends with the last. */
export class TrackEvents {
  readonly #emit: (event: Event) => void;
  readonly #runs = new Map<string, Run>();

  constructor(emit: (event: Event) => void) {
    this.#emit = emit;
  }

  /** A track has gained or lost its publishers on one thread. */
  turned({ key, isRunning, event }: TrackTurn): void {
    const run = this.#runs.get(key) ?? { threads: 0 };
    run.threads += isRunning ? 1 : -1;
    this.#runs.set(key, run);
    if (!isRunning) run.end = event && carryingOn(run, event);
    else if (run.threads > 1) run.start = event;
    else if (event) this.#emit(event);
    if (run.threads > 0) return this.#tellRestart(run);
    this.#runs.delete(key);
    if (run.end) this.#emit(run.end);
  }

  /** A thread has seen a track start over. If both publishers were on one thread, that has told of it by itself. */
  restarted(key: string): void {
    const run = this.#runs.get(key);
    if (!run || (run.threads === 1 && !run.start && !run.end)) return;
    run.hasRestarted = true;
    this.#tellRestart(run);
  }

  /** The threads report in any order, so a restart is told once the old publisher's thread has let the track go. */
  #tellRestart(run: Run): void {
    if (!run.hasRestarted || run.threads > 1) return;
    for (const event of [run.end, run.start]) if (event) this.#emit({ ...event, time: Date.now() });
    run.start = run.end = run.hasRestarted = undefined;
  }
}

/** The end on one thread, with what those before it had received. What it had got from them at its start counts once. */
function carryingOn({ start, end: earlier }: Run, end: Event): Event {
  if (!earlier) return end;
  const total = (unit: keyof Tally) =>
    earlier.received[unit] + end.received[unit] - (start?.received[unit] ?? 0);
  return { ...end, received: { objects: total("objects"), bytes: total("bytes") } };
}
