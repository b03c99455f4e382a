import { Alarm } from "../../clock.ts";
import { Inbox } from "../../inbox.ts";
import { askPast, type Session } from "../../session/mod.ts";
import {
  compare,
  endOfGroup,
  type FetchItem,
  type FullName,
  LAST,
  type MoqObject,
  type Range,
  RequestCode,
  successor,
} from "../../wire/mod.ts";

/** How long a response may be silent before the rest of its range counts as unknown. */
const SILENCE_MS = 10_000;

/** What a response says of the Locations since its previous item. */
export interface Stretch extends Range {
  /** The Object at `end`. The Locations before it are empty. */
  readonly found?: MoqObject;
  /** Whether the relay cannot say what lies there. */
  readonly unknown?: boolean;
  /** Whether that is because it gave no answer, or refused. */
  readonly unanswered?: boolean;
}

/** What an item of an ascending response says of the Locations from `start` on. */
export function stretchOf(item: FetchItem, start: Range["start"]): Stretch {
  const end = { group: item.group, object: item.object };
  if ("body" in item) return { start, end, found: item };
  if ("ends" in item) return { start, end: item.ends === "track" ? LAST : endOfGroup(item.group) };
  return { start, end, unknown: item.cause !== "absent" };
}

/** Asks the relay what a track has in a range. */
export class History {
  readonly #session: Session;
  readonly #track: FullName;
  readonly #cancels = new Set<() => void>();
  #closed = false;

  constructor(session: Session, track: FullName) {
    this.#session = session;
    this.#track = track;
  }

  /** Yields stretches that make up the whole range, in order. Leaving the loop cancels the FETCH. */
  async *read(range: Range, priority: number | undefined): AsyncGenerator<Stretch, void> {
    const { clock } = this.#session;
    const open = compare(range.end, LAST) === 0;
    let { start } = range;
    if (this.#closed || !this.#session.isOpen) return yield { ...range, unknown: true, unanswered: true };
    const inbox = new Inbox<Stretch>();
    const finish = (rest: Pick<Stretch, "unknown" | "unanswered">) => {
      if (compare(start, range.end) <= 0) inbox.push({ start, end: range.end, ...rest });
      inbox.end();
    };
    const giveUp = () => finish({ unknown: true, unanswered: true });
    let heardAt = clock.now();
    const silence: Alarm = new Alarm(clock, () => {
      if (inbox.size > 0) heardAt = clock.now();
      if (clock.now() < heardAt + SILENCE_MS) silence.set(heardAt + SILENCE_MS);
      else giveUp();
    });
    const filter = { kind: "absolute", start, end: open ? undefined : range.end } as const;
    const cancel = askPast(this.#session, { track: this.#track, filter, descending: false, priority }, {
      accepted() {},
      refused: ({ code }) => open && code === RequestCode.INVALID_RANGE ? finish({}) : giveUp(),
      item(item) {
        const stretch = stretchOf(item, start);
        heardAt = clock.now();
        start = successor(stretch.end);
        inbox.push(stretch, stretch.found?.body.frame.length);
      },
      busy: () => inbox.busy(),
      end: (how) => finish({ unknown: how === "reset" }),
    });
    silence.set(heardAt + SILENCE_MS);
    this.#cancels.add(giveUp);
    try {
      yield* inbox;
    } finally {
      this.#cancels.delete(giveUp);
      silence.clear();
      cancel();
    }
  }

  /** Whether the relay serves an Object at this Location. */
  async has({ group, object }: Range["start"], priority: number | undefined): Promise<boolean> {
    const start = { group, object };
    return (await Array.fromAsync(this.read({ start, end: start }, priority))).some(({ found }) => found);
  }

  /** Gives up the requests that are under way, and makes no more. */
  close(): void {
    this.#closed = true;
    for (const cancel of this.#cancels) cancel();
  }
}
