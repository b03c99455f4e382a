/** The numbers, dates and times of day in a table's cells. Each reader throws a RangeError that says what to write. */

import { excerpt } from "./trace.ts";

/** A number with any decimal mark and grouping, and then perhaps a unit. */
const QUANTITY = /^([+-]?(?:\d[\d.,'\u2019\s]*?|[.,]\d+))(e[+-]?\d+)?\s*([a-z\u00b5\u03bc][a-z/ ]*)?$/i;

/** What most cells are, and needs no closer look unless a point may group thousands. */
const PLAIN = /^\d+(\.\d+)?$/;

const DATE =
  /^(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d(?::\d\d)?)(?:[.,](\d+))?\s*(Z|UTC|[+-]\d\d(?::?\d\d)?)?$/i;
const CLOCK = /^(\d+):([0-5]\d):([0-5]\d(?:[.,]\d+)?)$/;

/** A number in which the mark could be the decimal one or group thousands. */
const AMBIGUOUS = /^[1-9]\d{0,2}[.,]\d{3}$/;

/** No cell that matters is longer, and the patterns above are slow on a huge one. */
const LONGEST_CELL = 64;

/** A file's decimal mark, if it can be told. */
export type DecimalMark = "." | "," | undefined;

/** Whether a cell is data rather than a heading. */
export function isValue(cell: string): boolean {
  return cell.length <= LONGEST_CELL && (QUANTITY.test(cell) || /^\d[\d/. T-]*:\d\d/.test(cell));
}

/** The mark that these cells prove. Failing that it is a point, except with semicolons, which suggest a comma. */
export function decimalMarkOf(cells: readonly string[], delimiter: string): DecimalMark {
  for (const cell of cells) {
    const digits = isValue(cell) && QUANTITY.exec(cell)?.[1];
    const mark = digits && !AMBIGUOUS.test(digits) && provenMark(digits);
    if (mark) return mark;
  }
  return delimiter === ";" || cells.some((cell) => cell.includes(",")) ? undefined : ".";
}

function provenMark(digits: string): DecimalMark {
  const marks = digits.match(/[.,]/g) ?? [];
  const last = marks.at(-1) as DecimalMark;
  if (marks.length < 2 || marks[0] !== last) return last;
  return last === "." ? "," : ".";
}

/** A cell's number, and the unit that follows it. */
export function quantityIn(cell: string, mark: DecimalMark): { amount: number; unit?: string } {
  if (cell.length > LONGEST_CELL) throw new RangeError(`${excerpt(cell)} is not a number`);
  if (mark === "." && PLAIN.test(cell)) return { amount: Number(cell) };
  const [, digits, exponent = "", unit] = QUANTITY.exec(cell) ?? [];
  if (digits === undefined) throw new RangeError(`${excerpt(cell)} is not a number`);
  const isAmbiguous = AMBIGUOUS.test(digits) && !exponent;
  if (isAmbiguous && !mark) {
    const [grouped, decimal] = [digits.replace(/[.,]/, ""), `${digits}0`];
    throw new RangeError(`${excerpt(cell)} is ambiguous: write ${grouped} or ${decimal}`);
  }
  const [whole = "", fraction = "0", ...more] = digits.split(
    (isAmbiguous ? mark : provenMark(digits)) ?? ".",
  );
  if (more.length > 0 || !/^[+-]?(\d*|\d{1,3}(\D\d{3})+)$/.test(whole) || !/^\d*$/.test(fraction)) {
    throw new RangeError(`${excerpt(cell)} is not a number`);
  }
  return { amount: Number(`${whole.replace(/[^\d-]/g, "")}.${fraction}${exponent}`), unit };
}

/** The milliseconds of an ISO 8601 date or of hours, minutes and seconds. A date without a zone is in UTC. */
export function instantIn(cell: string): number {
  const [, hours, minutes, seconds] = CLOCK.exec(cell) ?? [];
  if (seconds) {
    return (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds.replace(",", "."))) * 1000;
  }
  const [, year, month, day, time, fraction = "0", zone = "Z"] = DATE.exec(cell) ?? [];
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.slice(3).replace(":", "") || "00"}` : "Z";
  const instant = year ? Date.parse(`${year}-${month}-${day}T${time}${offset}`) : NaN;
  if (!Number.isNaN(instant)) return instant + Number(`0.${fraction}`) * 1000;
  throw new RangeError(`${excerpt(cell)} is not a time: write a number, 00:01:30.5 or 2026-03-01T12:01:30Z`);
}
