/** What passes between a thread and the rest of its relay. It is plain data, so that the thread can be a Worker. */

import type { SessionView } from "../../hub/mod.ts";
import type { Certificate, CloseInfo } from "../../transport/mod.ts";
import type { ThreadPlace } from "../../threads/place.ts";
import type { CheckedOptions } from "../checks.ts";
import type { SessionCloseEvent, SessionOpenEvent, SessionUsageEvent, TrackTurn } from "../events.ts";
import type { ProfileOptions } from "../profiles.ts";

/** The options of one thread. */
export interface ThreadOptions extends CheckedOptions, Pick<ProfileOptions, "shipped"> {
  readonly certificate: Certificate;
  /** Absent if the relay has only this thread. */
  readonly thread?: ThreadPlace;
}

/** An event that is about a session. */
export type SessionEvent = SessionOpenEvent | SessionUsageEvent | SessionCloseEvent;

/** Hears what happens on a thread. It is called in the middle of the hub's work. */
export interface ThreadListener {
  /** Called only for the types that the thread has been asked for. */
  sessionEvent(event: SessionEvent): void;
  /** A session that has been in an event or in `hold` has ended, with these figures. It comes after its last event. */
  sessionEnded(view: SessionView, info: CloseInfo): void;
  trackTurned(turn: TrackTurn): void;
  /** Some thread has seen the track with this key start over. Only the first of several threads tells of that. */
  trackRestarted?(key: string): void;
}
