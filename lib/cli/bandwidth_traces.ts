/** The bandwidth traces that a profile's file names. */

import { dirname, resolve } from "node:path";
import { assertTraceSize } from "../shape/bandwidth/trace.ts";
import type { BandwidthTrace, TraceLoader } from "../shape/mod.ts";
import { textOfFile } from "../text_file.ts";
import { parseToml } from "../toml.ts";
import { stampOf } from "./file_stamp.ts";
import { causeOf } from "./usage.ts";

/** The traces in use, so that profiles share them and a reload reads only those that have changed. */
const loaded = new Map<string, WeakRef<BandwidthTrace>>();

/** The traces of each profile's file, which is read again only when it has changed. */
const named = new Map<string, { stamp: string; files: string[] }>();

/** Reads traces from beside a profile's file. The parsers are loaded only for a profile that needs them. */
export async function traceLoaderFor(profile: string, text: string): Promise<TraceLoader | undefined> {
  if (tracesIn(profile, text).length === 0) return undefined;
  const { parseBandwidthTrace } = await import("../shape/bandwidth/parse_trace.ts");
  return ({ file, ...format }) => {
    const path = resolve(dirname(profile), file);
    const key = JSON.stringify([reading(path, stampOf), format]);
    const trace = loaded.get(key)?.deref() ?? parseBandwidthTrace(reading(path, readTrace), format);
    for (const [old, reference] of loaded) if (!reference.deref()) loaded.delete(old);
    loaded.set(key, new WeakRef(trace));
    return trace;
  };
}

/** A profile's file and those of its traces, whether or not they exist. Throws if the profile cannot be read. */
export function filesOfProfile(profile: string): string[] {
  const stamp = stampOf(profile);
  // To read a pipe would leave nothing for the profile's parser.
  if (named.get(profile)?.stamp !== stamp && Deno.statSync(profile).isFile) {
    named.set(profile, { stamp, files: tracesIn(profile, textOfFile(Deno.readFileSync(profile))) });
  }
  return [profile, ...named.get(profile)?.files ?? []];
}

function tracesIn(profile: string, text: string): string[] {
  try {
    return [parseToml(text, profile).bucket].flat().map((bucket) => Object(bucket).trace)
      .filter((file) => typeof file === "string").map((file) => resolve(dirname(profile), file));
  } catch {
    // The profile's parser reports the syntax.
    return [];
  }
}

function readTrace(path: string): Uint8Array {
  const { isFile, size } = Deno.statSync(path);
  if (!isFile) throw new Error("it is not a file");
  assertTraceSize(size);
  return Deno.readFileSync(path);
}

function reading<T>(path: string, read: (path: string) => T): T {
  try {
    return read(path);
  } catch (error) {
    throw new Error(`cannot read ${path}: ${causeOf(error)}`, { cause: error });
  }
}
