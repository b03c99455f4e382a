/** Which of a table's columns hold the times and the rates, and in what units. */

import { parseRateUnit, parseTimeUnit } from "../../units.ts";
import { type DecimalMark, decimalMarkOf, instantIn, quantityIn } from "./csv_cells.ts";
import { excerpt, type TraceFormat } from "./trace.ts";

/** The top of a table. */
export interface Sample {
  /** The rows above the data, the nearest first. */
  readonly headings: readonly (readonly string[])[];
  readonly rows: readonly (readonly string[])[];
  readonly delimiter: string;
}

/** How a table's rows are read. Each function throws a RangeError that says what to write. */
export interface Columns {
  /** How many cells a row may fill. */
  readonly width: number;
  /** In milliseconds, from any origin. */
  timeOf(row: readonly string[]): number;
  /** In bytes a second. */
  rateOf(row: readonly string[]): number;
}

/** One of the two kinds of column. */
interface Kind {
  readonly noun: "time" | "rate";
  readonly example: string;
  /** What its heading may be. */
  readonly heading: RegExp;
  /** The words of a heading that may be its unit. */
  readonly unit: RegExp;
  parseUnit(unit: string): number;
}

const TIME: Kind = {
  noun: "time",
  example: "s",
  heading: /time|date|elapsed|offset|epoch|unix|^ts?(?![a-z])/i,
  unit: /^[a-z\u00b5\u03bc]+$/i,
  parseUnit: parseTimeUnit,
};

const RATE: Kind = {
  noun: "rate",
  example: "kbit/s",
  heading: /rate|bandwidth|throughput|capacity|speed|^bw(?![a-z])/i,
  // A bare "bit" is half of "bit rate".
  unit: /(ps|\/s|\/sec|^[kmg]bits?)$/i,
  parseUnit: parseRateUnit,
};

/** A word of a heading that multiplies its unit. */
const SCALE = /^(x?\d+(e\d+|[km])?|[kmg]i?|[kmg][ie]bi|centi|deci|(thousand|million|billion)s?)$/i;

/** A rate that is not by the second. */
const OTHER_PERIOD = /\bper (ms|milli|min|h\b|hr|hour|day|interval|sample)/i;

/** Unix times in seconds lie between these from 2001 to 2096, so their size tells their unit. */
const UNIX_SECONDS = { least: 1e9, most: 4e9 } as const;

/** Throws a RangeError if the table and the format together leave a column or a unit in doubt. */
export function columnsOf({ headings, rows, delimiter }: Sample, format: TraceFormat): Columns {
  const names = namesIn(headings);
  const width = Math.max(names.length, names.length > 0 ? 2 : rows[0]!.findLastIndex(Boolean) + 1);
  const filled = Array.from({ length: width }, (_, index) => index).filter((index) =>
    rows.some((row) => row[index])
  );
  const [timeAt, rateAt] = positionsOf(names, filled, format);
  const [timeName = "", rateName = ""] = [names[timeAt], names[rateAt]];
  if (/duration|interval|length/i.test(timeName) && format.timeColumn === undefined) {
    throw new RangeError(
      `the column ${excerpt(timeName)} must hold the times at which rates begin, not how long they last`,
    );
  }
  const mark = decimalMarkOf(rows.flatMap((row) => [row[timeAt] ?? "", row[rateAt] ?? ""]), delimiter);
  const unix = unixUnitOf(rows[0]![timeAt] ?? "");
  const timeUnit = unitOf(TIME, timeName, format.timeUnit) ??
    (unix && /unix|epoch|stamp/i.test(timeName) ? parseTimeUnit(unix) : undefined);
  const time = reader({ ...TIME, example: unix ?? TIME.example }, timeUnit, mark);
  const rate = reader(RATE, unitOf(RATE, rateName, format.rateUnit), mark);
  return {
    width,
    timeOf(row) {
      const cell = row[timeAt]?.trim() ?? "";
      return cell.includes(":") ? instantIn(cell) : time(cell);
    },
    rateOf(row) {
      const found = rate(row[rateAt]?.trim() ?? "");
      if (found < 0) throw new RangeError("its rate is below 0");
      return found;
    },
  };
}

/** The columns' headings. A row of nothing but units belongs to the row above it. */
function namesIn([nearest = [], above]: Sample["headings"]): string[] {
  const isUnit = (cell: string) =>
    wordsOf(cell).every((word) => factorOf(TIME, word) ?? factorOf(RATE, word));
  const names = above && nearest.every(isUnit)
    ? above.map((name, at) => `${name} ${nearest[at] ?? ""}`.trim())
    : nearest;
  return names.slice(0, names.findLastIndex(Boolean) + 1);
}

function positionsOf(
  names: readonly string[],
  filled: readonly number[],
  format: TraceFormat,
): [number, number] {
  const find = (kind: Kind, chosen: string | number | undefined): number | undefined => {
    if (chosen !== undefined) return chosenIn(names, filled, { kind, chosen });
    const fitting = filled.filter((at) =>
      kind.heading.test(names[at] ?? "") || unitIn(kind, names[at] ?? "")
    );
    return fitting.length === 1 ? fitting[0] : undefined;
  };
  let [time, rate] = [find(TIME, format.timeColumn), find(RATE, format.rateColumn)];
  if (filled.length === 2) {
    time ??= filled.find((at) => at !== rate);
    rate ??= filled.find((at) => at !== time);
  }
  if (time !== undefined && rate !== undefined && time !== rate) return [time, rate];
  const noun = time === undefined ? "time" : "rate";
  throw new RangeError(
    `which column holds the ${noun}s? Set ${noun}_column to one of ${listed(names, filled)}`,
  );
}

function chosenIn(
  names: readonly string[],
  filled: readonly number[],
  { kind, chosen }: { kind: Kind; chosen: string | number },
): number {
  const found = filled.find((at) =>
    typeof chosen === "number" ? at + 1 === chosen : names[at]?.toLowerCase() === chosen.trim().toLowerCase()
  );
  if (found !== undefined) return found;
  throw new RangeError(
    `it has no column ${JSON.stringify(chosen)}: set ${kind.noun}_column to one of ${listed(names, filled)}`,
  );
}

function listed(names: readonly string[], filled: readonly number[]): string {
  return filled.slice(0, 20).map((at) => names[at] ? excerpt(names[at]) : at + 1).join(", ");
}

/** The unit that the heading or the profile gives. They must not differ. */
function unitOf(kind: Kind, name: string, given: number | undefined): number | undefined {
  const own = unitIn(kind, name);
  const unclear = (own ?? given) === undefined &&
    wordsOf(name).find((word) => /^[kmg]?b(ps|\/s)$/i.test(word));
  if (unclear && !factorOf(kind, unclear) && kind === RATE) {
    throw new RangeError(
      `the heading ${excerpt(name)} could mean bits or bytes: give the bucket a rate_unit`,
    );
  }
  if (own === undefined || given === undefined || own === given) return own ?? given;
  throw new RangeError(`the heading ${excerpt(name)} has another unit than ${kind.noun}_unit`);
}

/** The unit in a heading such as `rate (Mbit/s)`, `time_ms` or `bytes per second`. */
function unitIn(kind: Kind, name: string): number | undefined {
  const words = wordsOf(name);
  // A heading such as "rate (100 kbit/s)" or "min rate" says more than a unit.
  if (words.some((word) => SCALE.test(word)) || OTHER_PERIOD.test(words.join(" "))) return undefined;
  const candidates = kind === TIME
    ? words.filter((word, at) => at > 0 || words.length === 1 || word.length > 3)
    : words;
  const factors = new Set(candidates.map((word) => factorOf(kind, word)).filter(Boolean));
  return factors.size === 1 ? [...factors][0] : undefined;
}

function wordsOf(name: string): string[] {
  return name.slice(0, 200)
    .replace(/([_ ]per[_ ]|\s*\/\s*|(?<=bits?|bytes?)_)(second|sec|s)(?![a-z])/i, "/s")
    .replace(/(kilo|mega|giga)[_ -]?/i, (prefix) => prefix[0]!.toUpperCase())
    .replace(/(milli|micro|nano)[_ -]/i, "$1")
    .replace(/(time(stamp)?|elapsed|rate|bandwidth|throughput)\/?/gi, "$1 ")
    .split(/[^\p{L}\d/]+/u).filter(Boolean);
}

function factorOf(kind: Kind, word: string): number | undefined {
  try {
    return kind.unit.test(word) ? kind.parseUnit(word) : undefined;
  } catch {
    return undefined;
  }
}

function unixUnitOf(cell: string): string | undefined {
  const seconds = (step: number) => parseFloat(cell) / 1000 ** step;
  return ["s", "ms", "us", "ns"].find((_, step) =>
    seconds(step) >= UNIX_SECONDS.least && seconds(step) < UNIX_SECONDS.most
  );
}

/** Reads cells whose unit is their own, or else the column's. */
function reader(kind: Kind, columnUnit: number | undefined, mark: DecimalMark): (cell: string) => number {
  const { noun, example } = kind;
  return (cell) => {
    if (cell === "") throw new RangeError(`it has no ${noun}`);
    const { amount, unit } = quantityIn(cell, mark);
    const factor = unit === undefined ? columnUnit : kind.parseUnit(unit);
    if (factor === undefined) {
      throw new RangeError(
        `the ${noun} ${
          excerpt(cell)
        } has no unit: give the bucket one, such as ${noun}_unit = "${example}", ` +
          `or the column a heading such as "${noun} (${example})"`,
      );
    }
    if (!(Math.abs(amount * factor) <= Number.MAX_SAFE_INTEGER)) {
      throw new RangeError(`${excerpt(cell)} is too large`);
    }
    return amount * factor;
  };
}
