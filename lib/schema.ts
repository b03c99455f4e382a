/** Parts for checking what a program passes in, with messages that say what to write. None repeats a value. */

import * as z from "@zod/mini";
import { closest, distance } from "fastest-levenshtein";

/** The end of a message that suggests the known name which `name` may be a slip for, if there is one. */
export function didYouMean(name: string, known: readonly string[]): string {
  const lowered = known.map((each) => each.toLowerCase());
  const near = closest(name.toLowerCase(), lowered);
  return distance(name.toLowerCase(), near) <= 3 ? `: did you mean ${known[lowered.indexOf(near)]}?` : "";
}

/** An object with these keys and no others. */
export function strict<Shape extends z.core.$ZodLooseShape>(shape: Shape) {
  const known = Object.keys(shape);
  const unknown = (key: string) =>
    `unknown key ${JSON.stringify(key)}${didYouMean(key, known) || `: the keys are ${known.join(", ")}`}`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys" ? issue.keys.map(unknown).join("; ") : "it must be an object",
  });
}

/** A value that `parse` checks and converts. `parse` throws an Error that says what to write. */
export function parsedBy<T, Given = unknown>(parse: (value: Given) => T): z.ZodMiniType<T, Given> {
  return z.transform((value: Given, context): T => {
    try {
      return parse(value);
    } catch (error) {
      context.issues.push({ code: "custom", message: (error as Error).message, input: value });
      return z.NEVER;
    }
  });
}

/** As {@linkcode parsedBy}, for a string. */
export function textParsedBy<T>(parse: (text: string) => T) {
  return z.pipe(TEXT, parsedBy(parse));
}

/** A number that passes the test, which `wanted` puts into words. */
export function numberWhere(test: (value: number) => boolean, wanted: string) {
  return z.custom<number>((value) => typeof value === "number" && test(value), `it must be ${wanted}`);
}

/** An array of such items. */
export function listOf<Item extends z.core.SomeType>(item: Item) {
  return z.array(item, "it must be a list");
}

/** Any string. */
export const TEXT = z.string("it must be a string");

/** True or false. */
export const SWITCH = z.boolean("it must be true or false");

/** Any function, taken to be of this type. */
export function callable<T>() {
  return z.custom<T>((value) => typeof value === "function", "it must be a function");
}

/** A line for each fault, which begins with the place of the value, such as `limits.sessions`. */
export function faultsOf({ issues }: z.core.$ZodError): string[] {
  return issues.map(({ path, message }) =>
    path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message
  );
}
