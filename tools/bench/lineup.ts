/** Which relays take part in a benchmark, and in what order. */

import { existsSync } from "node:fs";
import { libraryFile } from "../../lib/transport/quinn/library_file.ts";
import { findProgram } from "../../tests/support/programs.ts";
import type { Figure } from "./benchmark.ts";
import type { ContenderId, Settings } from "./settings.ts";

/** What a benchmark needs to know of any relay that it compares. */
export interface Entrant {
  readonly id: ContenderId;
  readonly name: string;
}

/** Sluice on Deno's QUIC, with the flags that choose it. */
export const ON_DENO = { id: "deno", name: "Sluice", flags: ["--engine", "deno"] } as const;

/** Sluice on quinn, with the flags that choose it. */
export const ON_QUINN = { id: "quinn", name: "Sluice on quinn", flags: ["--engine", "quinn"] } as const;

/** What to do so that a contender can run, or undefined if it can. */
export function remedyFor(id: ContenderId): string | undefined {
  if (id === "quinn" && !existsSync(libraryFile())) return 'build it with "deno task engine"';
  if (id === "moq-relay" && !findProgram("moq-relay")) {
    return 'run "cargo install moq-relay", or set SLUICE_TEST_MOQ_RELAY';
  }
}

/**
 * The candidates that were chosen and can run, and a figure for each that was chosen and cannot. The engine is
 * optional, so its absence is only noted. Without moq-relay there is nothing to hold the targets against.
 */
export function lineUp<T extends Entrant>(
  candidates: readonly T[],
  { contenders }: Settings,
): { present: T[]; absent: Figure[] } {
  const chosen = candidates.filter(({ id }) => contenders?.includes(id) ?? true);
  if (chosen.length === 0) {
    const text = `choose from ${candidates.map(({ id }) => id).join(", ")}`;
    return {
      present: [],
      absent: [{ name: "Contenders", value: 0, unit: "", target: { text, met: false } }],
    };
  }
  const absent = chosen.flatMap(({ id, name }): Figure[] => {
    const text = remedyFor(id);
    if (text === undefined) return [];
    const verdict = id === "quinn" ? { note: `not run: ${text}` } : { target: { text, met: false } };
    return [{ name, value: NaN, unit: "", ...verdict }];
  });
  return { present: chosen.filter(({ id }) => remedyFor(id) === undefined), absent };
}

/** Runs each contender once a round, in reverse order every other round, until the rounds are over or `giveUp`. */
export async function alternate<T, Run>(
  contenders: readonly T[],
  { rounds, run, giveUp }: { rounds: number; run(contender: T): Promise<Run>; giveUp?(all: Run[]): boolean },
): Promise<Map<T, Run[]>> {
  const runs = new Map(contenders.map((contender) => [contender, [] as Run[]]));
  for (let round = 0; round < rounds; round++) {
    const order = round % 2 === 0 ? [...runs] : [...runs].reverse();
    for (const [contender, own] of order) own.push(await run(contender));
    if (giveUp?.([...runs.values()].flat())) break;
  }
  return runs;
}
