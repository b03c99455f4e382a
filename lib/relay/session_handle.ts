import * as z from "@zod/mini";
import { type Peer, type SessionView, viewSession } from "../hub/mod.ts";
import { checked } from "../option_error.ts";
import { strict } from "../schema.ts";
import { closeWithNotice } from "../session/compat/deferred_close.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import type { CloseInfo } from "../transport/mod.ts";
import { SessionCode } from "../wire/mod.ts";
import { DESTINATION, DURATION, PROFILE } from "./checks.ts";
import { DEFAULT_DRAIN_MS, sendAway } from "./drain.ts";
import type { Profiles } from "./profiles.ts";

/** Characters of a reason beyond this are cut off, so that it fits every transport's close frame. */
const MAX_REASON = 250;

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

const GO_AWAY = z.partial(strict({ uri: DESTINATION, timeout: DURATION }));

/** Makes the handle of a session. */
export function sessionHandle(peer: Peer, profiles: Profiles): SessionHandle {
  const { session } = peer;
  return {
    id: session.id,
    get subject() {
      return peer.subject ?? null;
    },
    closed: session.closed,
    view: () => viewSession(peer),
    close(reason = "closed by the operator") {
      closeWithNotice(session, SessionCode.UNAUTHORIZED, String(reason).slice(0, MAX_REASON).toWellFormed());
    },
    goAway(options = {}) {
      const { uri, timeout = DEFAULT_DRAIN_MS } = checked(GO_AWAY, options);
      return sendAway(session, { uri, timeout });
    },
    reshape(given) {
      const profile = profiles.resolve(checked(PROFILE, given));
      if (session.isOpen) session.guard(() => peer.reshape(profiles.afresh(profile, session)));
    },
  };
}
