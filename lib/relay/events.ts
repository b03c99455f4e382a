/** What a relay tells its application. Every event is plain data, fit for JSON, and none holds a token. */

import { getLogger } from "@logtape/logtape";
import type { SessionView, TrackView } from "../hub/mod.ts";
import { didYouMean } from "../schema.ts";
import type { SessionHandle } from "./session_handle.ts";

const log = getLogger(["sluice", "relay"]);

/** A session has been let in. */
export interface SessionOpenEvent extends SessionView {
  /** Tells the events apart. */
  readonly type: "session.open";
  /** Milliseconds since 1970. */
  readonly time: number;
}

/** A session has lasted another `usageInterval`. Its tallies count from its start. */
export interface SessionUsageEvent extends SessionView {
  /** Tells the events apart. */
  readonly type: "session.usage";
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
  readonly "session.usage": [event: SessionUsageEvent, session: SessionHandle];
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

/** What a thread says when a track starts or ends there. */
export interface TrackTurn {
  /** The same on every thread for one track. */
  readonly key: string;
  readonly isRunning: boolean;
  /** Absent while its type has no listener. */
  readonly event?: TrackEvent<"track.start"> | TrackEvent<"track.end">;
}

/** The listeners of a relay's events, which come from all its threads. */
export class Events {
  readonly #wanted: (types: RelayEvent["type"][]) => void;
  readonly #listeners: { readonly [Type in keyof RelayEvents]: Set<RelayListener<Type>> } = {
    "session.open": new Set(),
    "session.usage": new Set(),
    "session.close": new Set(),
    "track.start": new Set(),
    "track.end": new Set(),
  };

  /** `wanted` is told which types have a listener, whenever that changes. */
  constructor(wanted: (types: RelayEvent["type"][]) => void) {
    this.#wanted = wanted;
  }

  /** Adds a listener, and returns a function that removes it. */
  on<Type extends keyof RelayEvents>(type: Type, listener: RelayListener<Type>): () => void {
    const types = this.#types;
    if (!types.includes(type)) {
      const hint = didYouMean(String(type), types) || `: there are ${types.join(", ")}`;
      throw new RangeError(`no event is named "${type}"${hint}`);
    }
    if (typeof listener !== "function") throw new TypeError("a listener must be a function");
    const listeners = this.#listeners[type];
    const review = () => this.#wanted(types.filter((each) => this.#listeners[each].size > 0));
    if (listeners.add(listener).size === 1) review();
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) review();
    };
  }

  /** As `on`, for the events of every type. */
  onAny(listener: (event: RelayEvent) => void): () => void {
    const removers = this.#types.map((type) => this.on(type, (...[event]) => listener(event)));
    return () => removers.forEach((remove) => remove());
  }

  /** Calls the listeners in a microtask, when the hub has finished what it is doing. */
  emit(event: RelayEvent, session?: SessionHandle): void {
    const { type } = event;
    const listeners = this.#listeners[type] as Set<(...args: unknown[]) => unknown>;
    const args = session ? [event, session] : [event];
    for (const listener of listeners) {
      Promise.resolve().then(() => listeners.has(listener) && listener(...args))
        .catch((error) => log.error("A listener of {type} failed: {error}", { type, error }));
    }
  }

  get #types(): RelayEvent["type"][] {
    return Object.keys(this.#listeners) as RelayEvent["type"][];
  }
}
