/** What the command line can change about a benchmark. Each benchmark has its own defaults. */

import { InvalidArgumentError } from "commander";
import { parseDuration, parseWhole } from "../options.ts";

/** The relays that `--contenders` can name: Sluice on each engine, Sluice under a profile, and its rivals. */
export const CONTENDER_IDS = ["deno", "quinn", "shaped", "moq-relay", "floor"] as const;

/** One of {@linkcode CONTENDER_IDS}. */
export type ContenderId = typeof CONTENDER_IDS[number];

/** The options of `deno task bench` that reach a benchmark. Times are whole seconds. */
export interface Settings {
  readonly contenders?: readonly ContenderId[];
  readonly rounds?: number;
  readonly warmup?: number;
  /** How long each run is measured. */
  readonly time?: number;
}

/** The relays and the load generator are killed if they outlive a run by much. */
const MOST_SECONDS = 120;

export function parseContenders(text: string): ContenderId[] {
  return text.split(",").map((word) => {
    const id = CONTENDER_IDS.find((id) => id === word);
    if (!id) throw new InvalidArgumentError(`Choose from ${CONTENDER_IDS.join(", ")}, with commas between.`);
    return id;
  });
}

export function parseRounds(text: string): number {
  const rounds = parseWhole(text);
  if (rounds === 0) throw new InvalidArgumentError("Write 1 or more.");
  return rounds;
}

export function parseSeconds(text: string): number {
  const seconds = parseDuration(text) / 1000;
  if (Number.isInteger(seconds) && seconds >= 1 && seconds <= MOST_SECONDS) return seconds;
  throw new InvalidArgumentError(`Write whole seconds, from 1s to ${MOST_SECONDS}s.`);
}
