/** Mahimahi's traces: each line is a millisecond in which one packet may be sent. The last line ends the loop. */

import type { BandwidthTrace } from "../profile.ts";
import { excerpt, MAX_TRACE } from "./trace.ts";

const PACKET_BYTES = 1500;

const [LINE_FEED, RETURN, ZERO] = [0x0a, 0x0d, 0x30];

/** Reads a trace. Throws a RangeError that names the line at fault. */
export function parseMahimahi(bytes: Uint8Array): BandwidthTrace {
  const packets = new PacketCounts();
  const { length } = bytes;
  // An hour has millions of lines, so only those that are more than digits are made into strings.
  for (let at = 0, line = 1; at < length; at++, line++) {
    const start = at;
    let time = 0;
    for (let digit; at < length && (digit = bytes[at]! - ZERO) >= 0 && digit <= 9; at++) {
      time = time * 10 + digit;
    }
    const digitsEnd = at;
    while (at < length && bytes[at] !== LINE_FEED && bytes[at] !== RETURN) at++;
    if (at > digitsEnd) time = timeIn(bytes.subarray(start, at), line);
    if (at > start && time >= 0) packets.add(time, line);
    if (bytes[at] === RETURN && bytes[at + 1] === LINE_FEED) at++;
  }
  return packets.trace();
}

const DECODER = new TextDecoder();

/** The time on an untidy line, or -1 for a comment or a line of spaces. */
function timeIn(bytes: Uint8Array, line: number): number {
  const text = DECODER.decode(bytes).trim();
  if (text === "" || text.startsWith("#")) return -1;
  if (/^\d+(\.0{1,2})?$/.test(text)) return Number(text);
  throw new RangeError(
    `line ${line}: ${excerpt(text)} is not a whole number of milliseconds, as in a Mahimahi trace`,
  );
}

/** The running total of packets, with one entry for each millisecond that has any. */
class PacketCounts {
  #times = new Uint32Array(1024);
  #totals = new Uint32Array(1024);
  #size = 0;
  #latest = 0;
  #total = 0;
  #atZero = 0;

  add(time: number, line: number): void {
    if (time !== this.#latest) this.#advance(time, line);
    if (time === 0) this.#atZero++;
    else this.#totals[this.#size - 1] = ++this.#total;
  }

  trace(): BandwidthTrace {
    if (this.#size === 0) throw new RangeError("the last line of a Mahimahi trace must be above 0");
    const [times, totals] = [this.#times.slice(0, this.#size), this.#totals.slice(0, this.#size)];
    // The start of one loop is the end of the one before.
    totals[this.#size - 1]! += this.#atZero;
    return { times, totals, unit: PACKET_BYTES, spread: 1 };
  }

  #advance(time: number, line: number): void {
    if (time < this.#latest) {
      throw new RangeError(
        `line ${line}: ${time} is less than ${this.#latest} before it. A file of one column is read as a Mahimahi ` +
          "trace, whose times ascend. A list of rates needs a column of times",
      );
    }
    if (time > MAX_TRACE.ms) {
      throw new RangeError(
        `line ${line}: a Mahimahi trace counts milliseconds from its start, and may last ${MAX_TRACE.text}`,
      );
    }
    if (this.#size === this.#times.length) {
      this.#times = doubled(this.#times);
      this.#totals = doubled(this.#totals);
    }
    this.#times[this.#size++] = this.#latest = time;
  }
}

function doubled(array: Uint32Array): Uint32Array<ArrayBuffer> {
  const larger = new Uint32Array(array.length * 2);
  larger.set(array);
  return larger;
}
