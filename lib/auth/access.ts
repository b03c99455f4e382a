import type { Authorizer } from "../session/mod.ts";
import type { Rights } from "./grant.ts";

/** What one session may do, whether its tokens or the application decide that. */
export interface Access extends Authorizer {
  /** Decides on the session itself, and closes it if it is refused. */
  enter(): Promise<void>;
}

/** What the relay gives each {@linkcode Access}. */
export interface AccessPolicy {
  /** The rights that every session has. */
  readonly open: Rights;
  /** Applies the profile of this name, or else the session's usual one. Returns false if the name is unknown. */
  adopt(profile: string | undefined): boolean;
}
