/** The keys of a profile's file, and how each value is read. */

import * as z from "@zod/mini";
import { parsePercentage, parseRate, parseRateUnit, parseSize, parseTime, parseTimeUnit } from "../units.ts";
import { fromText, type Id, type IdRange, MAX_ID, toId } from "../wire/mod.ts";
import { KINDS, MAX_PRIORITY, type ObjectMeta } from "./matcher.ts";

/** The schema of a value that `read` converts, or refuses with a RangeError. */
function value<T>(read: (input: unknown) => T) {
  return z.pipe(
    z.optional(z.unknown()),
    z.transform((input, context): T => {
      try {
        if (input === undefined) throw new RangeError("is missing");
        return read(input);
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        context.issues.push({ code: "custom", message: error.message, input });
        return z.NEVER;
      }
    }),
  );
}

/** Every key is optional but the `required`. The message for an unknown key lists the known ones. */
function table<Optional extends z.core.$ZodShape, Required extends z.core.$ZodShape>(
  required: Required,
  optional: Optional,
) {
  const known = Object.keys({ ...required, ...optional }).join(", ");
  const rest = z.partial(z.object(optional)).shape;
  return z.strictObject({ ...required, ...rest }, {
    error: ({ code }) => code === "unrecognized_keys" ? `unknown key: use ${known}` : "must be a table",
  });
}

function quantity(parse: (text: string) => number, example: string): (input: unknown) => number {
  return (input) => {
    if (!["string", "number", "bigint"].includes(typeof input)) {
      throw new RangeError(`write a number and its unit in quotes, such as "${example}"`);
    }
    return parse(String(input));
  };
}

function positive(read: (input: unknown) => number): (input: unknown) => number {
  return (input) => {
    const amount = read(input);
    if (amount <= 0) throw new RangeError("must be more than zero");
    return amount;
  };
}

function oneOf<const T extends string>(choices: readonly T[]): (input: unknown) => T {
  return (input) => {
    const choice = choices.find((each) => each === input);
    if (!choice) throw new RangeError(`write one of ${choices.map((each) => `"${each}"`).join(", ")}`);
    return choice;
  };
}

function number(input: unknown): number {
  if (typeof input !== "number" && typeof input !== "bigint" || Number.isNaN(input)) {
    throw new RangeError("must be a number, without quotes");
  }
  if (!(Math.abs(Number(input)) <= Number.MAX_SAFE_INTEGER)) throw new RangeError("is too large");
  return Number(input);
}

function integer(input: unknown): number {
  if (!Number.isInteger(number(input))) throw new RangeError("must be a whole number");
  return Number(input);
}

function text(input: unknown): string {
  if (typeof input !== "string") throw new RangeError("must be text in quotes");
  return input;
}

function name(input: unknown): string {
  if (text(input).trim() === "") throw new RangeError("must not be empty");
  return text(input);
}

function range(most: Id): (input: unknown) => IdRange {
  const malformed = () => new RangeError('write a whole number or a range: 3, "3-7", "3-" or [3, 7]');
  const id = (input: unknown): Id => {
    // A float this large has already lost digits.
    const exact = typeof input === "string" || typeof input === "bigint" || Number.isSafeInteger(input);
    if (!exact || !/^\d+$/.test(String(input))) throw malformed();
    const found = toId(BigInt(String(input)));
    if (found > most) throw new RangeError(`${found} can never match: the highest is ${most}`);
    return found;
  };
  return (input) => {
    const written = typeof input === "string" ? input.split("-").map((end) => end.trim()) : [input].flat();
    if (written.length > 2 || (Array.isArray(input) && written.length < 2)) throw malformed();
    const [start, last] = [id(written[0]), written.at(-1)];
    if (last === "") return { start };
    const end = id(last);
    if (end < start) throw new RangeError(`the range ${start}-${end} is empty, so it can never match`);
    return { start, end };
  };
}

function kinds(input: unknown): ObjectMeta["kind"][] {
  const listed = [input].flat().map(oneOf(KINDS));
  if (listed.length === 0) throw new RangeError("an empty list can never match");
  return listed;
}

const size = value(positive(quantity(parseSize, "32KiB")));
const rate = value(quantity(parseRate, "2Mbit/s"));
const time = value(quantity(parseTime, "1s"));
const period = value(positive(quantity(parseTime, "1s")));
const count = value(positive(integer));
const pattern = value((input) => fromText(text(input)));
const column = value((input) => typeof input === "string" ? name(input) : positive(integer)(input));
const ids = value(range(MAX_ID));

const queue = table({}, {
  max_bytes: size,
  max_objects: count,
  max_hold: period,
  overflow: value(oneOf(["shed", "reliable", "drop-tail", "reset"])),
  resume_after: time,
});

const match = table({}, {
  namespace: pattern,
  track: pattern,
  alias: ids,
  group: ids,
  subgroup: ids,
  object: ids,
  priority: value(range(MAX_PRIORITY)),
  kind: value(kinds),
  every: count,
});

const bucket = table({ name: value(name) }, {
  rate,
  burst: size,
  steps: z.array(table({ at: time, rate }, {}), 'write a list such as [{ at = "10s", rate = "1Mbit/s" }]'),
  repeat: period,
  trace: value(name),
  time_unit: value((input) => parseTimeUnit(text(input))),
  rate_unit: value((input) => parseRateUnit(text(input))),
  time_column: column,
  rate_column: column,
});

const shapeClass = table({ name: value(name) }, {
  bucket: value(name),
  rank: value(integer),
  weight: value(positive(number)),
  delay: time,
  jitter: time,
  loss: value(quantity(parsePercentage, "10%")),
  match,
  queue,
});

/** A whole file. */
export const PROFILE_FILE = table({}, {
  seed: value(integer),
  discipline: value(oneOf(["fifo", "strict", "weighted"])),
  queue,
  bucket: z.array(bucket, "begin each bucket with [[bucket]], in double brackets"),
  class: z.array(shapeClass, "begin each class with [[class]], in double brackets"),
});

/** One of a file's buckets. */
export type WrittenBucket = z.output<typeof bucket>;

/** A file whose values have been read, before defaults are filled in. */
export type ProfileFile = z.output<typeof PROFILE_FILE>;
