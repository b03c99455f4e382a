/** From a profile's TOML to a {@linkcode ShapeProfile}. */

import { escapeControls } from "../escape.ts";
import { parseToml } from "../toml.ts";
import { DEFAULT_QUEUE, type QueuePolicy, type ShapeClass, type ShapeProfile } from "./profile.ts";
import { bucketsOf, type TraceLoader } from "./profile_buckets.ts";
import { faultsOf, type ProfileFault } from "./profile_faults.ts";
import { PROFILE_FILE, type ProfileFile } from "./profile_schema.ts";

/** Where the keys belong that are easily put in the wrong table. */
const MISPLACED: ReadonlyMap<string, string> = new Map([
  ["seed", "belongs at the top of the file, above the first table"],
  ["loss", "belongs in a [[class]]"],
  ["jitter", "belongs in a [[class]]"],
  ["trace", "belongs in a [[bucket]]"],
]);

/** Where a profile's text came from. */
export interface ProfileSource {
  /** The profile's name in logs: by default the file's, without folder and extension. */
  readonly name?: string;
  /** The prefix of each error message: by default the name. */
  readonly file?: string;
  /** Gives each trace that a bucket names. Without it a profile that names one is refused, so none can read a file. */
  readonly loadTrace?: TraceLoader;
}

/** A profile was refused. */
export class ProfileError extends Error {
  /** Always "ProfileError". */
  override readonly name = "ProfileError";
  /** One line for each mistake, which names the file and the key. */
  readonly faults: readonly string[];

  /** Takes one line for each mistake. */
  constructor(faults: readonly string[]) {
    const lines = faults.map(escapeControls);
    super(lines.join("\n"));
    this.faults = lines;
  }
}

/**
 * Reads a profile. Throws a {@linkcode ProfileError} that lists its mistakes.
 *
 * @example
 * ```ts
 * import { parseProfile } from "@sluice/moqt";
 *
 * const profile = parseProfile('[queue]\nmax_hold = "500ms"', { name: "hasty" });
 * console.log(profile.queue.maxHold); // 500
 * ```
 */
export function parseProfile(text: string, source: ProfileSource = {}): ShapeProfile {
  const name = source.name ?? source.file?.replace(/^.*[\\/]|\.toml$/gi, "") ?? "profile";
  const file = source.file ?? name;
  const document = documentIn(text, file);
  const refuse = (faults: readonly ProfileFault[]) =>
    new ProfileError(faults.map(({ path, message }) => `${file}: ${keyAt(path, document)}: ${message}`));

  const { data, error } = PROFILE_FILE.safeParse(document);
  if (error) {
    throw refuse(error.issues.flatMap((issue): ProfileFault[] => {
      if (issue.code !== "unrecognized_keys") return [issue];
      return issue.keys.map((key) => ({
        path: [...issue.path, key],
        message: MISPLACED.get(key) ?? issue.message,
      }));
    }));
  }
  const queue = queueOf(data.queue, DEFAULT_QUEUE);
  const { buckets, faults } = bucketsOf(data.bucket ?? [], source.loadTrace);
  const profile: ShapeProfile = {
    name,
    ...data.seed !== undefined && { seed: data.seed },
    discipline: data.discipline ?? "strict",
    queue,
    buckets,
    classes: (data.class ?? []).map((written) => classOf(written, queue)),
  };
  faults.push(...faultsOf(profile));
  if (faults.length > 0) throw refuse(faults);
  return profile;
}

function documentIn(text: string, file: string): unknown {
  try {
    return parseToml(text, file);
  } catch (error) {
    throw error instanceof SyntaxError ? new ProfileError([error.message]) : error;
  }
}

/** A key such as `class["audio"].match.track`. An entry without a name is counted from 1. */
function keyAt(path: readonly PropertyKey[], document: unknown): string {
  let key = "";
  let node = document;
  for (const step of path) {
    node = Object(node)[step];
    const { name } = Object(node);
    if (typeof step === "number") key += name && typeof name === "string" ? `["${name}"]` : `[${step + 1}]`;
    else key += (key && ".") + String(step);
  }
  return key;
}

function queueOf(written: ProfileFile["queue"] = {}, base: QueuePolicy): QueuePolicy {
  const restated = [...base.restated ?? []];
  if (written.max_hold === DEFAULT_QUEUE.maxHold) restated.push("maxHold");
  if (written.resume_after === DEFAULT_QUEUE.resumeAfter) restated.push("resumeAfter");
  return {
    ...restated.length > 0 && { restated },
    maxBytes: written.max_bytes ?? base.maxBytes,
    maxObjects: written.max_objects ?? base.maxObjects,
    maxHold: written.max_hold ?? base.maxHold,
    overflow: written.overflow ?? base.overflow,
    resumeAfter: written.resume_after ?? base.resumeAfter,
  };
}

function classOf(written: NonNullable<ProfileFile["class"]>[number], base: QueuePolicy): ShapeClass {
  const { match, queue, rank = 0, weight = 1, delay = 0, ...names } = written;
  const shapeClass = { ...names, rank, weight, delay, queue: queueOf(queue, base) };
  if (!match) return shapeClass;
  const { kind, ...conditions } = match;
  return { ...shapeClass, match: kind ? { ...conditions, kinds: kind } : conditions };
}
