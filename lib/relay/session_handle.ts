import type { SessionView } from "../hub/mod.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import type { CloseInfo } from "../transport/mod.ts";

/** How to ask a client to move to a new session. */
export interface GoAwayOptions {
  /** The relay to move to, by default this one. The client keeps its scheme and query, and its path unless this has one. */
  readonly uri?: string;
  /** Milliseconds after which the session is closed: 10,000 by default, and never if 0. */
  readonly timeout?: number;
}

/** An application's hold on one session. Once the session has ended, its methods change nothing. */
export interface SessionHandle {
  /** The `id` of its events and of `/api/sessions`. */
  readonly id: number;
  /** Who it is, if that is known. */
  readonly subject: string | null;
  /** Settles when the session has ended. */
  readonly closed: Promise<CloseInfo>;
  /** Its figures as they stand. */
  view(): SessionView;
  /** Closes it with UNAUTHORIZED, on which Sluice's clients do not reconnect. The client is told the reason. */
  close(reason?: string): void;
  /** Sends GOAWAY, or returns false if the session has been sent one. Throws an OptionError if an option is wrong. */
  goAway(options?: GoAwayOptions): boolean;
  /** Swaps its shaping profile for this one, or for the plan or shipped one of this name. Throws a RangeError if there is none. */
  reshape(profile: ShapeProfile | string): void;
}
