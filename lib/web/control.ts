import type { BroadcastView, SessionView, TrackView } from "../hub/mod.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import type { Engine } from "../transport/engine.ts";

type Soon<T> = T | Promise<T>;

/** Some of the open sessions. With neither member it is all of them. */
export interface Selection {
  readonly id?: number;
  readonly subjects?: readonly string[];
}

/**
 * What the API needs of a relay. All that passes is plain data, and any answer may come later. A method throws a
 * RangeError if an argument is wrong, and one that takes an ID gives nothing if no session has it.
 */
export interface RelayControl {
  readonly engine: Engine;
  cache(): Soon<{ readonly bytes: number; readonly size: number }>;
  tracks(): Soon<TrackView[]>;
  broadcasts(): Soon<BroadcastView[]>;
  sessions(selection: Selection): Soon<SessionView[]>;
  /** Closes sessions so that their clients stay away, and gives their final figures. */
  close(selection: Selection, reason?: string): Soon<SessionView[]>;
  /** `sent` is false if the session has had a GOAWAY before. */
  goAway(
    id: number,
    options: { readonly uri?: string; readonly timeout?: number },
  ): Soon<{ readonly sent: boolean; readonly session: SessionView } | undefined>;
  reshape(id: number, profile: ShapeProfile | string): Soon<SessionView | undefined>;
}
