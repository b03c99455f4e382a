/** Which rendition to receive. It reads no time itself, and all its times are milliseconds. */

/** A rendition that is this far behind the live edge does not fit the link. */
const LATE = 600;

/** A new subscription begins with the past of its Group, and has this long to catch up before it is judged. */
const GRACE = 1500;

/** How long the next rendition is received beside the present one, and how far behind either may fall meanwhile. */
const TRIAL = { length: 2500, late: 300 } as const;

/** The wait before a trial. It grows with each failure. */
const WAIT = { shortest: 5000, longest: 11_000, step: 3000 } as const;

/** A move down this soon after a move up means that the trial misled, and the next waits this long. */
const REGRET = { within: 10_000, wait: 30_000 } as const;

/** How a rendition has been arriving since the last look. */
export interface Health {
  /** How far its newest frame is behind the live edge. Absent while that cannot be told. */
  readonly behind?: number;
  /** Whether a Group of it has been cut. */
  readonly cut: boolean;
}

/** Moves down as soon as Groups arrive cut or late, and up only after a trial of the higher rendition. */
export class Adaptation {
  /** The index of the rendition to show, with 0 for the lowest. */
  level: number;
  /** Whether the rendition above is to be received too, at the lowest priority. */
  trying = false;
  readonly #levels: number;
  #since: number;
  #raisedAt = -Infinity;
  #wait: number = WAIT.shortest;
  /** When the next trial begins, or the present one ends. */
  #due: number;

  constructor(levels: number, { level, now }: { level: number; now: number }) {
    this.#levels = levels;
    this.level = level;
    this.#since = now;
    this.#due = now + this.#wait;
  }

  /** Must be called a few times a second. */
  review(now: number, shown: Health, trial?: Health): void {
    const judged = now - this.#since >= GRACE;
    if (this.trying) {
      const begun = now >= this.#due - TRIAL.length / 2;
      const late = (health?: Health) => !health || health.cut || (health.behind ?? Infinity) > TRIAL.late;
      if (shown.cut || (begun && (late(shown) || late(trial)))) this.#endTrial(now);
      else if (now >= this.#due) this.#move(1, now);
    } else if (this.level > 0 && judged && (shown.cut || (shown.behind ?? 0) > LATE)) {
      this.#move(-1, now);
    } else if (
      this.level < this.#levels - 1 && now >= this.#due && (shown.behind ?? Infinity) <= TRIAL.late
    ) {
      this.trying = true;
      this.#due = now + TRIAL.length;
    }
  }

  #endTrial(now: number): void {
    this.trying = false;
    this.#since = now;
    this.#wait = Math.min(this.#wait + WAIT.step, WAIT.longest);
    this.#due = now + this.#wait;
  }

  #move(step: 1 | -1, now: number): void {
    this.level += step;
    this.trying = false;
    this.#since = now;
    if (step > 0) [this.#raisedAt, this.#wait] = [now, WAIT.shortest];
    this.#due = now + (step > 0 ? GRACE : now - this.#raisedAt < REGRET.within ? REGRET.wait : this.#wait);
  }
}
