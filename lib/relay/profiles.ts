import type { Peer } from "../hub/mod.ts";
import type { Session } from "../session/mod.ts";
import { type QueuePolicy, type ShapeProfile, SHIPPED_PROFILES, shippedProfile } from "../shape/mod.ts";
import { SessionCode, SessionError } from "../wire/mod.ts";
import type { CheckedChanges, CheckedOptions } from "./checks.ts";

/** The shaping profiles that a relay's sessions can be given. */
export class Profiles {
  /** The profile of a relay that is trusted. */
  readonly link: ShapeProfile = shippedProfile("reliable");
  readonly #reliable = new WeakMap<ShapeProfile, ShapeProfile>();
  readonly #shipped = new Map(SHIPPED_PROFILES.map((name) => [name, shippedProfile(name)]));
  readonly #choices: ReadonlyMap<string, ShapeProfile>;
  #standard: ShapeProfile;
  #plans: readonly ShapeProfile[];

  constructor({ profile = shippedProfile("default"), plans = [], clientProfiles = [] }: CheckedOptions) {
    this.#standard = profile;
    this.#plans = plans;
    this.#choices = new Map(clientProfiles.map((name) => [name, shippedProfile(name)]));
  }

  /** The profile that a token means by this name. */
  named(name: string): ShapeProfile | undefined {
    return this.#plans.find((plan) => plan.name === name) ?? this.#shipped.get(name);
  }

  /** The profile that is given or named. Throws a RangeError that lists the names if there is none. */
  resolve(profile: ShapeProfile | string): ShapeProfile {
    const found = typeof profile === "string" ? this.named(profile) : profile;
    if (found) return found;
    const names = [...this.#plans.map(({ name }) => name), ...SHIPPED_PROFILES];
    throw new RangeError(`no profile is named "${profile}": this relay has ${names.join(", ")}`);
  }

  /** The profile of a session whose URL has this query. Throws a SessionError if it may not have it. */
  picked(query: URLSearchParams): ShapeProfile {
    const name = query.get("profile");
    const profile = name === null ? this.#standard : this.#choices.get(name);
    if (profile) return profile;
    // Ignoring the parameter would let a client's test of a bad network pass on a good one.
    const allowed = [...this.#choices.keys()].join(", ") || "nothing (see --client-profiles)";
    throw new SessionError(SessionCode.UNAUTHORIZED, `?profile= may pick ${allowed}`);
  }

  /** A session that says it is a relay keeps the profile's rates, but nothing is dropped for it. */
  fit(profile: ShapeProfile, session: Session): ShapeProfile {
    if (!session.peerIsRelay) return profile;
    if (!this.#reliable.has(profile)) this.#reliable.set(profile, reliably(profile));
    return this.#reliable.get(profile)!;
  }

  /** Replaces profiles, also in the sessions that have them. A session whose profile is removed keeps it. */
  update({ profile = this.#standard, plans = this.#plans }: CheckedChanges, peers: Iterable<Peer>): void {
    const successors = new Map([[this.#standard, profile]]);
    for (const old of this.#plans) successors.set(old, plans.find(({ name }) => name === old.name) ?? old);
    this.#standard = profile;
    this.#plans = plans;
    for (const peer of peers) {
      const [, next] = successors.entries().find(([old]) => peer.profile === this.fit(old, peer.session)) ??
        [];
      if (next) peer.reshape(this.fit(next, peer.session));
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
