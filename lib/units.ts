/** Sizes, times and rates as people type them. Each parser throws a RangeError that says what to write. */

/** One kind of quantity. */
interface Measure {
  readonly noun: string;
  /** Units to suggest. */
  readonly usual: readonly string[];
  /** How many base units `unit` is, or the units that it could mean, or nothing if it is unknown. */
  read(unit: string): number | string[] | undefined;
}

const PREFIXES = "kmgt";

/** The multiplier of a prefix such as `M` or `Mi`, in any case. */
function scale(prefix: string): number {
  if (prefix === "") return 1;
  return (prefix.length > 1 ? 1024 : 1000) ** (PREFIXES.indexOf(prefix[0]!.toLowerCase()) + 1);
}

/** A prefix in its proper case. */
function spell(prefix: string): string {
  return /^k$/i.test(prefix) ? "k" : prefix.charAt(0).toUpperCase() + prefix.slice(1).toLowerCase();
}

const SIZE: Measure = {
  noun: "size",
  usual: ["B", "KiB", "MiB", "GiB"],
  read(unit) {
    if (/^[kmgt]$/i.test(unit)) return [`${spell(unit)}B`, `${spell(`${unit}i`)}B`];
    const match = /^(?:([kmgt]i)|([kmgt]i?|)(?:b|bytes?))$/i.exec(unit);
    return match ? scale(match[1] ?? match[2]!) : undefined;
  },
};

const TIME_UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(ns|nsecs?|nanoseconds?)$/i, 1e-6],
  [/^([uµμ](s|secs?)|microseconds?)$/i, 0.001],
  [/^(ms|msecs?|milliseconds?)$/i, 1],
  [/^(s|secs?|seconds?)$/i, 1000],
  [/^(mins?|minutes?)$/i, 60_000],
  [/^(h|hrs?|hours?)$/i, 3_600_000],
  [/^(d|days?)$/i, 86_400_000],
];

const TIME: Measure = {
  noun: "time",
  usual: ["ms", "s", "min", "h"],
  read: (unit) => /^m$/i.test(unit) ? ["ms", "min"] : TIME_UNITS.find(([names]) => names.test(unit))?.[1],
};

const RATE: Measure = {
  noun: "rate",
  usual: ["kbit/s", "Mbit/s", "kB/s", "MB/s"],
  read(unit) {
    const match = /^([kmgt]i?|)(bits?|bytes?|b|)(ps|\/s|\/sec|)$/i.exec(unit);
    if (!match) return undefined;
    const [, prefix = "", what = "", per = ""] = match;
    const [bits, bytes] = [scale(prefix) / 8, scale(prefix)];
    if (/^bit/i.test(what)) return bits;
    if (/^byte/i.test(what) && per) return bytes;
    // The case of a lone b counts only if the writer minds case elsewhere. "mbps" is bits by custom.
    if (what === "b" && per && (/^ps$/i.test(per) || /[A-Z]/.test(prefix))) return bits;
    if (what === "B" && /[a-z]/.test(per)) return bytes;
    return [`${spell(prefix)}bit/s`, `${spell(prefix)}B/s`];
  },
};

/** Reads a size such as `256MiB` or `1.5 GB`, in bytes. */
export function parseSize(text: string): number {
  return Math.round(parse(text, SIZE));
}

/** Reads a time such as `500ms`, `1.5s` or `2min`, in milliseconds. */
export function parseTime(text: string): number {
  return parse(text, TIME);
}

/** Reads a rate such as `2 Mbit/s`, `2Mbps` or `250kB/s`, in bytes a second. */
export function parseRate(text: string): number {
  return parse(text, RATE);
}

/** How many milliseconds a unit such as `s` or `us` is. */
export function parseTimeUnit(unit: string): number {
  return parseUnit(unit, TIME);
}

/** How many bytes a second a unit such as `kbit/s` or `Mbps` is. */
export function parseRateUnit(unit: string): number {
  return parseUnit(unit, RATE);
}

function parseUnit(unit: string, { noun, usual, read }: Measure): number {
  const factor = unit.trim() === "" ? undefined : read(unit.replace(/\s/g, ""));
  if (typeof factor === "number") return factor;
  const why = factor ? "is ambiguous" : `is no unit of ${noun}`;
  throw new RangeError(`${JSON.stringify(unit)} ${why}: write ${anyOf(factor ?? usual)}`);
}

/** Reads a percentage such as `10%` or `0.5 %`, as a share from 0 to 1. */
export function parsePercentage(text: string): number {
  const refuse = (why: string) => new RangeError(`${JSON.stringify(text)} ${why}`);
  const [, digits, sign] = /^(\d*[.,]?\d+)\s*(%?)$/.exec(text.trim()) ?? [];
  if (digits === undefined) throw refuse('is not a percentage: write one from "0%" to "100%"');
  const amount = Number(digits.replace(",", "."));
  if (amount > 100) throw refuse('is too large: write a percentage from "0%" to "100%"');
  if (!sign && amount > 0 && amount <= 1) {
    throw refuse(`is ambiguous: write "${exact(amount * 100)}%" or "${amount}%"`);
  }
  if (!sign) throw refuse(`needs a percent sign: write "${amount}%"`);
  if (digits.includes(",")) throw refuse(`has a decimal comma: write "${amount}%"`);
  return exact(amount / 100);
}

/** Undoes the rounding of binary floating point, in which 1.1 * 1000 is not 1100. */
function exact(value: number): number {
  return Number(value.toPrecision(15));
}

function parse(text: string, { noun, usual, read }: Measure): number {
  const refuse = (why: string) => new RangeError(`${JSON.stringify(text)} ${why}`);
  const [, digits, rest] = /^(\d*[.,]?\d+)\s*([a-zµμ][a-z/\s]*|)$/i.exec(text.trim()) ?? [];
  if (digits === undefined) throw refuse(`is not a ${noun}: write a number and then ${anyOf(usual)}`);
  const unit = rest!.replace(/\s/g, "");
  const choices = (units: readonly string[]) => anyOf(units.map((each) => digits.replace(",", ".") + each));
  if (unit === "") throw refuse(`needs a unit: write ${choices(usual)}`);
  const factor = read(unit);
  if (factor === undefined) throw refuse(`has no unit of ${noun}: write ${choices(usual)}`);
  if (typeof factor !== "number") throw refuse(`is ambiguous: write ${choices(factor)}`);
  if (digits.includes(",")) {
    throw refuse(`is ambiguous: write ${anyOf([".", ""].map((mark) => digits.replace(",", mark) + unit))}`);
  }
  const value = exact(Number(digits) * factor);
  if (value > Number.MAX_SAFE_INTEGER) throw refuse("is too large");
  return value;
}

function anyOf(choices: readonly string[]): string {
  return `${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}`;
}
