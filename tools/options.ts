/** The options that the fuzz, soak and bench tasks share. */

import { Command, InvalidArgumentError } from "commander";
import { parseTime } from "../lib/units.ts";

export function parseWhole(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Write a whole number.");
  return Number(text);
}

export function parseDuration(text: string): number {
  try {
    return parseTime(text);
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message);
  }
}

/** A command that takes `--time` and `--seed`. Bad usage exits 2, since 1 means that a fault was found. */
export function timedTask(name: string): Command {
  return new Command(`deno task ${name}`)
    .option("--time <TIME>", "how long to run, such as 30s or 10min", parseDuration, 600_000)
    .option("--seed <N>", "what the random choices follow from", parseWhole, Date.now() % 1e9)
    .exitOverride(({ exitCode }) => Deno.exit(exitCode && 2));
}
