/** What a relay tells its application. Every event is plain data, fit for JSON, and none holds a token. */

import { getLogger } from "@logtape/logtape";
import {
  type HubListener,
  type Peer,
  type SessionView,
  type TrackRun,
  type TrackView,
  viewSession,
  viewTrack,
} from "../hub/mod.ts";
import { didYouMean } from "../schema.ts";
import type { Profiles } from "./profiles.ts";
import { type SessionHandle, sessionHandle } from "./session_handle.ts";

const log = getLogger(["sluice", "relay"]);

/** A session has been let in. */
export interface SessionOpenEvent extends SessionView {
  /** Tells the events apart. */
  readonly type: "session.open";
  /** Milliseconds since 1970. */
  readonly time: number;
}

/** A session that was let in has ended. Its tallies are final. */
export interface SessionCloseEvent extends SessionView {
  /** Tells the events apart. */
  readonly type: "session.close";
  /** Milliseconds since 1970. */
  readonly time: number;
  /** The `SessionCode` that it was closed with, or null if the connection was lost. */
  readonly code: number | null;
  /** Why it ended, in the words of whoever ended it. A client may give none. */
  readonly reason: string;
  /** Whether the relay ended it. */
  readonly local: boolean;
}

/** A track has got its first publisher or lost its last. One that starts over ends and starts again. */
export interface TrackEvent<Type extends string = "track.start" | "track.end"> extends TrackView {
  /** Tells the events apart. */
  readonly type: Type;
  /** Milliseconds since 1970. */
  readonly time: number;
}

/** What a listener is called with, by the type of the event. */
export interface RelayEvents {
  /** The event, and the session's handle. */
  readonly "session.open": [event: SessionOpenEvent, session: SessionHandle];
  /** The event, and the same handle. */
  readonly "session.close": [event: SessionCloseEvent, session: SessionHandle];
  /** The event alone. */
  readonly "track.start": [event: TrackEvent<"track.start">];
  /** The event alone. */
  readonly "track.end": [event: TrackEvent<"track.end">];
}

/** Any event. */
export type RelayEvent = RelayEvents[keyof RelayEvents][0];

/** Hears the events of one type. */
export type RelayListener<Type extends keyof RelayEvents> = (...args: RelayEvents[Type]) => unknown;

/** Turns what happens in a hub into events. While a type has no listener, nothing is computed for it. */
export class Events implements HubListener {
  readonly #profiles: Profiles;
  readonly #handles = new WeakMap<Peer, SessionHandle>();
  readonly #listeners: { readonly [Type in keyof RelayEvents]: Set<RelayListener<Type>> } = {
    "session.open": new Set(),
    "session.close": new Set(),
    "track.start": new Set(),
    "track.end": new Set(),
  };

  constructor(profiles: Profiles) {
    this.#profiles = profiles;
  }

  /** Adds a listener, and returns a function that removes it. */
  on<Type extends keyof RelayEvents>(type: Type, listener: RelayListener<Type>): () => void {
    const types = Object.keys(this.#listeners);
    if (!types.includes(type)) {
      const hint = didYouMean(String(type), types) || `: there are ${types.join(", ")}`;
      throw new RangeError(`no event is named "${type}"${hint}`);
    }
    if (typeof listener !== "function") throw new TypeError("a listener must be a function");
    this.#listeners[type].add(listener);
    return () => void this.#listeners[type].delete(listener);
  }

  /** The one handle of a session. */
  handleOf(peer: Peer): SessionHandle {
    if (!this.#handles.has(peer)) this.#handles.set(peer, sessionHandle(peer, this.#profiles));
    return this.#handles.get(peer)!;
  }

  attached(peer: Peer): void {
    this.#emit("session.open", (stamp) => [{ ...stamp, ...viewSession(peer) }, this.handleOf(peer)]);
    peer.session.onClose(({ code = null, reason, local }) =>
      this.#emit(
        "session.close",
        (stamp) => [{ ...stamp, ...viewSession(peer), code, reason, local }, this.handleOf(peer)],
      )
    );
  }

  trackStarted(run: TrackRun): void {
    this.#emit("track.start", (stamp) => [{ ...stamp, ...viewTrack(run) }]);
  }

  trackEnded(run: TrackRun): void {
    this.#emit("track.end", (stamp) => [{ ...stamp, ...viewTrack(run) }]);
  }

  /** The figures are read at once, and the listeners called when the hub has finished what it is doing. */
  #emit<Type extends keyof RelayEvents>(
    type: Type,
    describe: (stamp: { type: Type; time: number }) => RelayEvents[Type],
  ): void {
    const listeners = this.#listeners[type];
    if (listeners.size === 0) return;
    const args = describe({ type, time: Date.now() });
    for (const listener of listeners) {
      Promise.resolve().then(() => listeners.has(listener) && listener(...args))
        .catch((error) => log.error("A listener of {type} failed: {error}", { type, error }));
    }
  }
}
