import { compare, later, type Location, successor } from "../../wire/mod.ts";
import type { Gap } from "./gap.ts";

/** The gaps of one session's subscription, less what the session before it delivered. */
export class SessionGaps {
  readonly #report?: (gap: Gap) => void;
  /** Absent once the session is the one being read. */
  #waiting?: Gap[] = [];
  #had?: Location;

  constructor(report: ((gap: Gap) => void) | undefined) {
    this.#report = report;
  }

  add(gap: Gap): void {
    const had = this.#had;
    if (this.#waiting) this.#waiting.push(gap);
    else if (!had) this.#report?.(gap);
    else if (compare(gap.end, had) > 0) this.#report?.({ ...gap, start: later(gap.start, successor(had)) });
  }

  /** The session takes over after this Location. */
  takeOver(had: Location | undefined): void {
    const waiting = this.#waiting ?? [];
    [this.#had, this.#waiting] = [had, undefined];
    for (const gap of waiting) this.add(gap);
  }
}
