/** What a relay tells its application. Every event is plain data, fit for JSON, and none holds a token. */

import { getLogger } from "@logtape/logtape";
import type { Timer } from "../clock.ts";
import {
  type Hub,
  type HubListener,
  type Peer,
  type SessionView,
  type TrackRun,
  type TrackView,
  viewSession,
  viewTrack,
} from "../hub/mod.ts";
import { didYouMean } from "../schema.ts";
import { DEFAULT_USAGE_MS } from "./options.ts";
import type { Profiles } from "./profiles.ts";
import { redact, tokensOf } from "./redaction.ts";
import { type SessionHandle, sessionHandle } from "./session_handle.ts";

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

/** Turns what happens in a hub into events. While a type has no listener, nothing is computed for it. */
export class Events implements HubListener {
  readonly #hub: Hub;
  readonly #profiles: Profiles;
  readonly #usageInterval: number;
  /** The timer of each session's next `session.usage`, while that has a listener. */
  readonly #usage = new Map<Peer, Timer>();
  /** The tokens of the publishers that a track started with, who may have left when it ends. */
  readonly #publisherTokens = new WeakMap<TrackRun["track"], string[]>();
  readonly #handles = new WeakMap<Peer, SessionHandle>();
  readonly #listeners: { readonly [Type in keyof RelayEvents]: Set<RelayListener<Type>> } = {
    "session.open": new Set(),
    "session.usage": new Set(),
    "session.close": new Set(),
    "track.start": new Set(),
    "track.end": new Set(),
  };

  constructor(
    hub: Hub,
    { profiles, usageInterval = DEFAULT_USAGE_MS }: { profiles: Profiles; usageInterval?: number },
  ) {
    this.#hub = hub;
    this.#usageInterval = usageInterval;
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
    if (type === "session.usage") this.#reviewUsage();
    return () => {
      this.#listeners[type].delete(listener);
      if (type === "session.usage") this.#reviewUsage();
    };
  }

  /** As `on`, for the events of every type. */
  onAny(listener: (event: RelayEvent) => void): () => void {
    const types = Object.keys(this.#listeners) as (keyof RelayEvents)[];
    const removers = types.map((type) => this.on(type, (...[event]) => listener(event)));
    return () => removers.forEach((remove) => remove());
  }

  /** The one handle of a session. */
  handleOf(peer: Peer): SessionHandle {
    if (!this.#handles.has(peer)) this.#handles.set(peer, sessionHandle(peer, this.#profiles));
    return this.#handles.get(peer)!;
  }

  attached(peer: Peer): void {
    this.#emit("session.open", (stamp) => [{ ...stamp, ...describeSession(peer) }, this.handleOf(peer)]);
    this.#awaitUsage(peer);
    peer.session.onClose(({ code = null, reason, local }) => {
      this.#usage.delete(peer);
      this.#emit("session.close", (stamp) => [
        { ...stamp, ...describeSession(peer), code, reason: redact(reason, tokensOf(peer.session)), local },
        this.handleOf(peer),
      ]);
    });
  }

  trackStarted(run: TrackRun): void {
    // The tokens are kept even while nobody listens, since somebody may by the time that the track ends.
    const { heard } = run.track.publishers.upstreams;
    this.#publisherTokens.set(run.track, heard.flatMap(({ session }) => session ? tokensOf(session) : []));
    this.#emit("track.start", (stamp) => [{ ...stamp, ...this.#describeTrack(run) }]);
  }

  trackEnded(run: TrackRun): void {
    this.#emit("track.end", (stamp) => [{ ...stamp, ...this.#describeTrack(run) }]);
  }

  #describeTrack(run: TrackRun): TrackView {
    const view = viewTrack(run);
    const clean = (text: string) => redact(text, this.#publisherTokens.get(run.track) ?? []);
    return { ...view, path: clean(view.path), namespace: clean(view.namespace), name: clean(view.name) };
  }

  /** Starts or stops the sessions' timers, as their event has gained or lost a listener. */
  #reviewUsage(): void {
    for (const peer of this.#hub.peers) if (!this.#usage.has(peer)) this.#awaitUsage(peer);
    if (this.#listeners["session.usage"].size > 0) return;
    for (const timer of this.#usage.values()) timer.cancel();
    this.#usage.clear();
  }

  /** Each session reports at multiples of its own age, which spreads the events as the sessions' starts were. */
  #awaitUsage(peer: Peer, after = this.#hub.clock.now()): void {
    const interval = this.#usageInterval;
    if (interval === 0 || this.#listeners["session.usage"].size === 0 || !peer.session.isOpen) return;
    const { clock } = this.#hub;
    const due = after + interval - (after - peer.since) % interval;
    const report = () => {
      this.#emit("session.usage", (stamp) => [{ ...stamp, ...describeSession(peer) }, this.handleOf(peer)]);
      // A timer may run a little early, and must not be set for the same time again.
      this.#awaitUsage(peer, Math.max(clock.now(), due + interval / 2));
    };
    this.#usage.set(peer, peer.session.after(due - clock.now(), report));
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

/** The subject is left as it is, since the operator has chosen it and bills by it. */
function describeSession(peer: Peer): SessionView {
  const view = viewSession(peer);
  const tokens = tokensOf(peer.session);
  const { path, label, implementation } = view;
  return {
    ...view,
    path: redact(path, tokens),
    label: label && redact(label, tokens),
    implementation: implementation && redact(implementation, tokens),
  };
}
