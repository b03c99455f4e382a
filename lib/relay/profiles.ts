import { isDeepStrictEqual } from "node:util";
import { getLogger } from "@logtape/logtape";
import type { Peer } from "../hub/mod.ts";
import type { Session } from "../session/mod.ts";
import type { QueuePolicy, ShapeProfile } from "../shape/mod.ts";
import { warningsOf } from "../shape/profile_warnings.ts";
import type { ThreadPlace } from "../threads/place.ts";
import { SessionCode, SessionError } from "../wire/mod.ts";
import type { CheckedChanges, CheckedOptions } from "./checks.ts";

const log = getLogger(["sluice", "relay"]);

/** The profiles among a relay's options. */
export interface ProfileOptions extends Pick<CheckedOptions, "profile" | "plans" | "clientProfiles"> {
  /** The shipped profiles. The first thread reads them, so that no other loads a parser. */
  readonly shipped: ReadonlyMap<string, ShapeProfile>;
  readonly thread?: ThreadPlace;
}

/** The shaping profiles that a relay's sessions can be given. */
export class Profiles {
  /** The profile of a relay that is trusted. */
  readonly link: ShapeProfile;
  readonly #reliable = new WeakMap<ShapeProfile, ShapeProfile>();
  readonly #shipped: ReadonlyMap<string, ShapeProfile>;
  /** The names that `?profile=` may give. */
  readonly #choices: ReadonlySet<string>;
  /** What each session's query last picked, which it keeps if that profile is removed. */
  readonly #picks = new WeakMap<URLSearchParams, ShapeProfile>();
  /** The profile that each of `afresh`'s copies was made from. */
  readonly #originals = new WeakMap<ShapeProfile, ShapeProfile>();
  /** Every thread has the same profiles, so only the first warns of them. */
  readonly #warns: boolean;
  #standard: ShapeProfile;
  #plans: readonly ShapeProfile[];

  constructor(options: ProfileOptions) {
    const { shipped, plans = [], clientProfiles = [], thread } = options;
    // It is a copy, since a reload replaces the standard profile but not the shipped one of that name.
    const { profile = { ...shipped.get("default")! } } = options;
    this.link = shipped.get("reliable")!;
    this.#shipped = shipped;
    this.#warns = (thread?.index ?? 0) === 0;
    this.#standard = profile;
    this.#plans = plans;
    this.#choices = new Set(clientProfiles);
    if (this.#warns) warnOf([profile, ...plans]);
  }

  /** The profile that a token means by this name. */
  named(name: string): ShapeProfile | undefined {
    return this.#plans.find((plan) => plan.name === name) ?? this.#shipped.get(name);
  }

  /** The profile that is given or named. Throws a RangeError that lists the names if there is none. */
  resolve(profile: ShapeProfile | string): ShapeProfile {
    const found = typeof profile === "string" ? this.named(profile) : profile;
    if (found) return found;
    const names = [...this.#plans.map(({ name }) => name), ...this.#shipped.keys()];
    throw new RangeError(`no profile is named "${profile}": this relay has ${names.join(", ")}`);
  }

  /** The profile of a session whose URL has this query. Throws a SessionError if it may not have it. */
  picked(query: URLSearchParams): ShapeProfile {
    const name = query.get("profile");
    if (name === null) return this.#standard;
    const profile = this.#choice(name) ?? this.#picks.get(query);
    if (profile) {
      this.#picks.set(query, profile);
      return profile;
    }
    // Ignoring the parameter would let a client's test of a bad network pass on a good one.
    const allowed = [...this.#choices].filter((each) => this.#choice(each)).join(", ") ||
      "nothing (see --client-profiles)";
    throw new SessionError(SessionCode.UNAUTHORIZED, `?profile= may pick ${allowed}`);
  }

  /** A session that says it is a relay keeps the profile's rates, but nothing is dropped for it. */
  fit(profile: ShapeProfile, session: Session): ShapeProfile {
    if (!session.peerIsRelay) return profile;
    if (!this.#reliable.has(profile)) this.#reliable.set(profile, reliably(profile));
    return this.#reliable.get(profile)!;
  }

  /** As `fit`, but a copy, whose steps and traces start over even in a session that has the profile. */
  afresh(profile: ShapeProfile, session: Session): ShapeProfile {
    const original = this.fit(profile, session);
    const copy = { ...original };
    this.#originals.set(copy, original);
    return copy;
  }

  /** Replaces profiles, also in the sessions that have them. A session whose profile is removed keeps it. */
  update(changes: CheckedChanges, peers: Iterable<Peer>): void {
    const { profile = this.#standard } = changes;
    // A change to one plan must not restart the steps and traces of the others.
    const plans =
      changes.plans?.map((plan) => this.#plans.find((old) => isDeepStrictEqual(old, plan)) ?? plan) ??
        this.#plans;
    if (this.#warns) warnOf([changes.profile ?? [], changes.plans ?? []].flat());
    const successors = new Map([[this.#standard, profile]]);
    for (const old of this.#plans) successors.set(old, plans.find(({ name }) => name === old.name) ?? old);
    this.#standard = profile;
    this.#plans = plans;
    for (const name of changes.plans && this.#warns ? this.#choices : []) {
      if (!this.#choice(name)) {
        log.warn("The profile {name} is gone, so ?profile= can no longer pick it", { name });
      }
    }
    for (const peer of peers) {
      const held = this.#originals.get(peer.profile) ?? peer.profile;
      const [old, next] = successors.entries().find(([each]) => held === this.fit(each, peer.session)) ?? [];
      if (next && next !== old) peer.reshape(this.fit(next, peer.session));
    }
  }

  /** A shipped profile wins over a plan of its name, so that allowing the shipped ones never opens a plan. */
  #choice(name: string): ShapeProfile | undefined {
    return this.#choices.has(name) ? this.#shipped.get(name) ?? this.named(name) : undefined;
  }
}

function warnOf(profiles: readonly ShapeProfile[]): void {
  for (const profile of profiles) {
    const warnings = warningsOf(profile).join("; ");
    if (warnings) {
      log.warn("Part of the profile {name} has no effect: {warnings}", { name: profile.name, warnings });
    }
  }
}

function reliably(profile: ShapeProfile): ShapeProfile {
  const keeping = <T extends { queue: QueuePolicy }>(part: T): T => ({
    ...part,
    queue: { ...part.queue, overflow: "reliable" },
  });
  return { ...keeping(profile), classes: profile.classes.map(keeping) };
}
