/** Traces as tables: each row has a time, and the rate that holds from then until the next row. */

// @ts-types="@types/papaparse"
import Papa from "papaparse";
import type { BandwidthTrace } from "../profile.ts";
import { isValue } from "./csv_cells.ts";
import { type Columns, columnsOf } from "./csv_columns.ts";
import { MAX_TRACE, type TraceFormat } from "./trace.ts";

/** How many lines tell the delimiter, the columns and the decimal mark. */
const SAMPLE_LINES = 1000;

/** How long a trace of one row lasts, which makes no difference to its rate. */
const LONE_ROW_MS = 1000;

/** In order of preference, since a comma may also be the decimal mark. */
const DELIMITERS = ["\t", ";", "|", ","];

/** What programs write for a value that they lack. */
const MISSING = /^(nan|n\/?a|null|none)$/i;

/** Reads a trace. Throws a RangeError that names the line at fault. */
export function parseCsvTrace(written: string, format: TraceFormat): BandwidthTrace {
  const { text, delimiter } = delimited(written.replace(/\r\n?/g, "\n"));
  const config = { delimiter, newline: "\n" } as const;
  const sample = Papa.parse<string[]>(text.split("\n", SAMPLE_LINES).join("\n"), config).data
    .map((row) => row.map((cell) => cell.trim()));
  const { start, headings } = topOf(sample);
  const rows = sample.slice(start).filter((row) => !isSkipped(row));
  const columns = columnsOf({ headings, rows, delimiter }, format);

  const totals = new RunningTotal(columns);
  let [index, line] = [0, 1];
  Papa.parse<string[]>(text, {
    ...config,
    step({ data: row, errors }) {
      try {
        // The parser would take the rows that follow for part of that cell.
        if (errors.length > 0) throw new RangeError("a cell that begins with a quote must end with one");
        if (index++ >= start && !isSkipped(row)) totals.add(row);
      } catch (error) {
        throw error instanceof RangeError ? new RangeError(`line ${line}: ${error.message}`) : error;
      }
      line++;
      for (const cell of row) if (cell.includes("\n")) line += cell.split("\n").length - 1;
    },
  });
  return totals.trace();
}

/** The delimiter that most lines with numbers have. Columns that are set apart by spaces are given tabs. */
function delimited(text: string): { text: string; delimiter: string } {
  const lines = text.split("\n", SAMPLE_LINES).filter((line) => /^[^#]*\d/.test(line))
    .map((line) => line.replace(/"[^"]*"/g, "0").trim());
  const delimiter = DELIMITERS.find((each) =>
    lines.filter((line) => line.includes(each)).length * 2 > lines.length
  );
  const plain = text.replace(/^[ \t]*#.*"/gm, (comment) => comment.replaceAll('"', ""));
  if (delimiter) return { text: plain, delimiter };
  // A unit stays with the number or the heading before it.
  const tabbed = (line: string) =>
    line.trim().replace(/^\s*[\d.]/.test(line) ? /\s+(?=[\d.+-])/g : /\s+(?![\s([])/g, "\t");
  return { text: plain.replace(/.+/g, tabbed), delimiter: "\t" };
}

/** Whether a row is blank or a comment. A spreadsheet's error, such as `#DIV/0!`, is no comment. */
function isSkipped(row: readonly string[]): boolean {
  return /^\s*#(?!(N\/A|[A-Z/0]+[!?])\s*$)/.test(row[0]!) || row.every((cell) => cell.trim() === "");
}

/** Where the data begins, and the rows above that may name the columns and their units, the nearest first. */
function topOf(rows: readonly string[][]): { start: number; headings: string[][] } {
  const start = rows.findIndex((row) => !isSkipped(row) && row.filter(isValue).length >= 2);
  if (start < 0) throw new RangeError("it has no row with a time and a rate, nor is it a Mahimahi trace");
  const above = rows.slice(0, start).filter((row) => row.filter(Boolean).length >= 2 || row.some(isValue))
    .reverse();
  // A first row with a mistake in it must not pass for a title.
  const broken = above.findIndex((row) =>
    isSkipped(row) || !row.some((cell) => isValue(cell) || MISSING.test(cell))
  );
  const data = broken < 0 ? above : above.slice(0, broken);
  const rest = above.slice(data.length).filter((row) => !row.some(isValue));
  const plain = rest.filter((row) => !isSkipped(row));
  const commented = rest.map(([first, ...others]) => [first!.replace(/^#+\s*/, ""), ...others])
    .map((row) => row[0] === "" ? row.slice(1) : row).filter((row) => row.length === rows[start]!.length);
  return {
    start: data.length > 0 ? rows.indexOf(data.at(-1)!) : start,
    headings: plain.length > 0 ? plain : commented,
  };
}

/** Turns rows into the bytes that could have been sent by each row's time. */
class RunningTotal {
  readonly #columns: Columns;
  readonly #times: number[] = [];
  readonly #totals: number[] = [];
  #origin?: number;
  #time = 0;
  #rate = 0;
  #total = 0;
  #interval = LONE_ROW_MS;

  constructor(columns: Columns) {
    this.#columns = columns;
  }

  /** Of rows with the same time, the last holds. */
  add(row: readonly string[]): void {
    const { width, timeOf, rateOf } = this.#columns;
    if (row.length > width && row.slice(width).some((cell) => cell.trim() !== "")) {
      throw new RangeError(`it has more than ${width} columns. If a comma is a decimal mark, write a point`);
    }
    const stamp = timeOf(row);
    // Unix times in milliseconds are exact only to a quarter of a microsecond.
    const time = Math.round((stamp - (this.#origin ??= stamp)) * 1000) / 1000;
    const rate = rateOf(row);
    if (time < this.#time) throw new RangeError("its time is before that of the row above");
    if (time > MAX_TRACE.ms) {
      throw new RangeError(`a trace may last ${MAX_TRACE.text}: is the unit of time right?`);
    }
    if (time > this.#time) this.#advance(time);
    this.#rate = rate;
  }

  /** The last row lasts as long as the one before. */
  trace(): BandwidthTrace {
    this.#advance(this.#time + this.#interval);
    if (this.#total === 0) throw new RangeError("its rate is always 0, so nothing would ever be sent");
    return {
      times: new Float64Array(this.#times),
      totals: new Float64Array(this.#totals),
      unit: 1,
      spread: Infinity,
    };
  }

  #advance(time: number): void {
    this.#interval = time - this.#time;
    this.#total += this.#rate * this.#interval / 1000;
    this.#time = time;
    this.#times.push(time);
    this.#totals.push(this.#total);
  }
}
