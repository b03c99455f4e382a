import type { Session } from "../../session/mod.ts";
import type { LinkShares } from "./link_shares.ts";

/**
 * The one place on a scope's links that all subscriptions to a track have together. The place counts against the
 * session that has asked for the longest, or against no session if only requests that have no share are left.
 */
export class TrackClaim {
  readonly #shares: LinkShares;
  /** How many requests each session has for the track, in the order in which the sessions came. */
  readonly #askers = new Map<Session, number>();
  #holder?: Session;
  #release?: () => void;

  /** @param release Gives back the place, which `holder` has claimed. */
  constructor(shares: LinkShares, holder: Session, release: () => void) {
    this.#shares = shares;
    this.#holder = holder;
    this.#release = release;
  }

  /** Counts a session's request until the function that is returned is called. */
  join(session: Session): () => void {
    this.#askers.set(session, (this.#askers.get(session) ?? 0) + 1);
    if (!this.#holder) this.#passOn();
    return () => {
      const left = this.#askers.get(session)! - 1;
      if (left > 0) return void this.#askers.set(session, left);
      this.#askers.delete(session);
      if (session === this.#holder) this.#passOn();
    };
  }

  /** Gives the place back for good. */
  release(): void {
    this.#release?.();
    this.#release = undefined;
  }

  #passOn(): void {
    if (!this.#release) return;
    this.#release();
    [this.#holder] = this.#askers.keys();
    this.#release = this.#shares.charge(this.#holder);
  }
}
