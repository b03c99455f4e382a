// @ts-check
/** Turns the API's counts into rates, and numbers into text. */

/** Remembers counts from one snapshot to the next. What a snapshot does not mention is forgotten. */
export class Meter {
  /** @type {Map<string, number>} */
  #before = new Map();
  /** @type {Map<string, number>} */
  #now = new Map();
  #time = NaN;
  #elapsed = NaN;

  /** @param {number} time That of a new snapshot, in seconds. */
  advance(time) {
    [this.#before, this.#now] = [this.#now, new Map()];
    [this.#elapsed, this.#time] = [time - this.#time, time];
  }

  /** Forgets the counts, since a relay that has restarted may use the same IDs again. */
  reset() {
    this.#now.clear();
  }

  /**
   * Bits a second since the last snapshot, or NaN if that had no such count.
   * @param {unknown[]} name
   * @param {number} bytes
   */
  rate(name, bytes) {
    const key = JSON.stringify(name);
    this.#now.set(key, bytes);
    const growth = bytes - (this.#before.get(key) ?? NaN);
    return growth >= 0 ? 8 * growth / this.#elapsed : NaN;
  }
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  if (!Number.isFinite(value)) return "–";
  let power = 0;
  while (power < units.length - 1 && value >= 999.5) [value, power] = [value / step, power + 1];
  return `${Number(value.toPrecision(3))} ${units[power]}`;
}

/** @param {number} bits A second. */
export function formatRate(bits) {
  return scaled(Math.round(bits), 1000, ["bit/s", "kbit/s", "Mbit/s", "Gbit/s"]);
}

/** @param {number} milliseconds */
export function formatRoundTrip(milliseconds) {
  return `${milliseconds.toFixed(milliseconds < 9.95 ? 1 : 0)} ms`;
}

/**
 * A loss too small for one decimal is still told from none.
 * @param {{ sentPackets: number, lostPackets: number }} counts
 */
export function formatLoss({ sentPackets, lostPackets }) {
  if (lostPackets === 0) return "0%";
  const percent = 100 * lostPackets / sentPackets;
  return percent < 0.1 ? "<0.1%" : `${percent.toFixed(1)}%`;
}

/** @param {number} bytes */
export function formatSize(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB"]);
}
