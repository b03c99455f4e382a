import { compare, LAST, MAX_ID, type MoqObject, type Range } from "../../wire/mod.ts";
import type { Hole } from "./coverage.ts";
import type { Gap } from "./gap.ts";
import type { History } from "./history.ts";
import type { Ledger } from "./ledger.ts";
import type { Remedy } from "./remedy.ts";

/** The lowest priority, so that the answer comes behind whatever the relay still has queued for the subscription. */
const PRIORITY = 255;

/** With more holes waiting than this, asking the relay about each would never catch up. */
const MAX_ASKED_HOLES = 64;

/** Reports the holes that are losses. IDs may be skipped, so the relay is asked whether a hole has any Object. */
export class Reporter implements Remedy {
  readonly patience = 1000;
  readonly #ledger: Ledger;
  readonly #history: History;
  readonly #report: (gap: Gap) => void;
  /** Whether a hole between two Objects of a Group has proved a loss, so that the next such hole needs no FETCH. */
  #denseIds = false;

  constructor(ledger: Ledger, history: History, report: (gap: Gap) => void) {
    this.#ledger = ledger;
    this.#history = history;
    this.#report = report;
  }

  take(object: MoqObject, emit: () => void): void {
    this.#ledger.record(object);
    emit();
  }

  async resolve(hole: Hole): Promise<void> {
    const ledger = this.#ledger;
    const expected = ledger.expectedUntil(hole);
    const gap = await this.#examine(hole);
    const now = ledger.coverage.hole ?? { start: ledger.coverage.next, end: LAST };
    const changed = compare(now.start, hole.start) !== 0 || compare(now.end, hole.end) !== 0;
    if (changed || ledger.paused || ledger.expectedUntil(hole) > expected) return;
    ledger.settle(hole);
    if (gap) this.#report(gap);
  }

  async #examine(hole: Hole): Promise<Gap | undefined> {
    const { start, end } = hole;
    const inGroup = start.group === end.group && end.object !== MAX_ID;
    if (inGroup && this.#denseIds) return { start, end, certain: true };
    if (this.#ledger.coverage.holes > MAX_ASKED_HOLES) return uncertain(this.#ledger.suspect(hole));
    const leads = this.#ledger.leads(hole);
    // Asking for one Location first keeps a link that is already too slow from carrying all that it lost.
    if (!leads && await this.#history.has(start, PRIORITY)) {
      this.#denseIds ||= inGroup;
      return { start, end, certain: true };
    }
    let unknown: Range | undefined;
    for await (const stretch of this.#history.read(hole, PRIORITY)) {
      if (stretch.found) {
        const from = !unknown ? stretch.end : leads ? { group: stretch.end.group, object: 0 } : unknown.start;
        return { start: from, end, certain: true };
      }
      if (!stretch.unknown) continue;
      unknown = { start: unknown?.start ?? stretch.start, end: stretch.end };
      // An open-ended FETCH is accepted only if the track goes beyond its start.
      if (compare(end, LAST) === 0 && !stretch.unanswered && !leads) return uncertain(unknown);
    }
    return unknown && uncertain(this.#ledger.suspect({ ...hole, ...unknown }));
  }
}

function uncertain(range: Range | undefined): Gap | undefined {
  return range && { ...range, certain: false };
}
