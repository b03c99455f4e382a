import {
  compare,
  FIRST,
  LAST,
  later,
  type Location,
  predecessor,
  type Range,
  successor,
} from "../../wire/mod.ts";

/** Locations that are not accounted for, though later ones are. */
export interface Hole extends Range {
  /** When the Locations before the hole were last added to. */
  readonly after: number;
  /** When the hole first showed. */
  readonly since: number;
}

interface Span {
  start: Location;
  end: Location;
  firstAt: number;
  lastAt: number;
}

/** The index of the first item of a sorted array that passes a test which all later items pass too. */
export function bisect<T>(items: readonly T[], test: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (test(items[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The Locations of a track that are accounted for: their Objects have come, do not exist or are not wanted. */
export class Coverage {
  /** Ascending, and never adjacent. The first span reaches back to the track's start, and may be empty. */
  readonly #spans: [Span, ...Span[]];

  /** Everything before `start` is accounted for. */
  constructor(start: Location, now: number) {
    this.#spans = [{ start: FIRST, end: predecessor(start), firstAt: now, lastAt: now }];
  }

  /** The first Location that is not accounted for. */
  get next(): Location {
    return successor(this.#spans[0].end);
  }

  /** The Location after the highest that is accounted for. */
  get frontier(): Location {
    return successor(this.#spans.at(-1)!.end);
  }

  /** How many holes there are. */
  get holes(): number {
    return this.#spans.length - 1;
  }

  /** The lowest hole. */
  get hole(): Hole | undefined {
    const [{ lastAt }, above] = this.#spans;
    return above && { start: this.next, end: predecessor(above.start), after: lastAt, since: above.firstAt };
  }

  has(location: Location): boolean {
    const span = this.#spans[bisect(this.#spans, ({ end }) => compare(end, location) >= 0)];
    return !!span && compare(span.start, location) <= 0;
  }

  /** Before anything has been added, makes a hole of all up to `last` by putting an empty span after it. */
  expect(last: Location, now: number): void {
    if (compare(last, this.next) < 0 || compare(last, LAST) === 0) return;
    this.#spans.push({ start: successor(last), end: last, firstAt: now, lastAt: now });
  }

  add({ start, end }: Range, now: number): void {
    if (compare(start, end) > 0) return;
    const spans = this.#spans;
    const beyond = successor(end);
    const from = bisect(spans, (span) => compare(successor(span.end), start) >= 0);
    const to = bisect(spans, (span) => compare(span.start, beyond) > 0);
    if (from === to) return void spans.splice(from, 0, { start, end, firstAt: now, lastAt: now });
    const [span, last] = [spans[from]!, spans[to - 1]!];
    if (compare(start, span.start) < 0) span.start = start;
    span.lastAt = compare(end, last.end) > 0 ? now : last.lastAt;
    span.end = later(end, last.end);
    if (to > from + 1) spans.splice(from + 1, to - from - 1);
  }
}
