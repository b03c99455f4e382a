/** Profiles as the command line names them. */

import { parseProfile, type ShapeProfile, SHIPPED_PROFILES, shippedProfile } from "../shape/mod.ts";
import { traceLoaderFor } from "./bandwidth_traces.ts";
import { readText, UsageError } from "./usage.ts";

/** Reads and checks a profile's file, and the traces that it names. */
export async function readProfile(file: string): Promise<ShapeProfile> {
  const text = await readText(file);
  return parseProfile(text, { file, loadTrace: await traceLoaderFor(file, text) });
}

/** A shipped profile, or else a file. A name never depends on what the working directory holds. */
export async function loadProfile(nameOrFile: string): Promise<ShapeProfile> {
  if (SHIPPED_PROFILES.includes(nameOrFile)) return shippedProfile(nameOrFile);
  try {
    return await readProfile(nameOrFile);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const shipped = `The shipped profiles are ${SHIPPED_PROFILES.join(", ")}`;
    throw new UsageError(`--profile: ${error.message}. ${shipped}`, { cause: error });
  }
}

/** Reads the names of profiles, joined by commas. `all` stands for the shipped ones. */
export function parseProfileNames(text: string): string[] {
  return text.split(/[\s,]+/).filter(Boolean).flatMap((name) => name === "all" ? SHIPPED_PROFILES : name);
}
