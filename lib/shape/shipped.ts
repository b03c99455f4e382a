/** The profiles in profiles/. They are imported, so that a bundle or a compiled program carries them. */

import mobile3g from "../../profiles/3g.toml" with { type: "text" };
import audioFirst from "../../profiles/audio-first.toml" with { type: "text" };
import commute from "../../profiles/commute.toml" with { type: "text" };
import standard from "../../profiles/default.toml" with { type: "text" };
import dsl from "../../profiles/dsl.toml" with { type: "text" };
import fairShare from "../../profiles/fair-share.toml" with { type: "text" };
import reliable from "../../profiles/reliable.toml" with { type: "text" };
import { parseProfile } from "./parse_profile.ts";
import type { ShapeProfile } from "./profile.ts";

const TEXTS: ReadonlyMap<string, string> = new Map([
  ["default", standard],
  ["reliable", reliable],
  ["audio-first", audioFirst],
  ["fair-share", fairShare],
  ["3g", mobile3g],
  ["dsl", dsl],
  ["commute", commute],
]);

/** The names of the profiles that come with Sluice. */
export const SHIPPED_PROFILES: readonly string[] = [...TEXTS.keys()];

/** What each of them is for, which is the comment on its file's first line. */
export const PROFILE_DESCRIPTIONS: Readonly<Record<string, string>> = Object.fromEntries(
  TEXTS.entries().map(([name, text]) => [name, /^# (.*)/.exec(text)![1]!]),
);

/** Every profile that comes with Sluice, by its name. */
export function shippedProfiles(): ReadonlyMap<string, ShapeProfile> {
  return new Map(SHIPPED_PROFILES.map((name) => [name, shippedProfile(name)]));
}

/** A profile that comes with Sluice. Throws a RangeError that lists them if there is none of that name. */
export function shippedProfile(name: string): ShapeProfile {
  const text = TEXTS.get(name);
  if (text === undefined) {
    throw new RangeError(
      `no profile is named "${name}": the shipped ones are ${SHIPPED_PROFILES.join(", ")}`,
    );
  }
  return parseProfile(text, { name });
}
