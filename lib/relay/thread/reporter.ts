import type { Timer } from "../../clock.ts";
import {
  type Hub,
  type HubListener,
  type Incident,
  type Peer,
  type SessionView,
  type TrackRun,
  type TrackView,
  viewSession,
  viewTrack,
} from "../../hub/mod.ts";
import { safeName } from "../../wire/mod.ts";
import type { RelayEvent } from "../events.ts";
import { DEFAULT_USAGE_MS } from "../options.ts";
import { redact, tokensOf } from "../redaction.ts";
import type { ThreadListener, ThreadOptions } from "./host.ts";
import { WantedEvents } from "./wanted.ts";

/** Turns what happens in one thread's hub into events. While a type is not wanted, nothing is computed for it. */
export class Reporter implements HubListener {
  readonly #hub: Hub;
  readonly #listener: ThreadListener;
  readonly #thread?: number;
  readonly #usageInterval: number;
  readonly #peers = new Map<number, Peer>();
  /** The sessions that the relay has a handle of, and whose end it must therefore hear of. */
  readonly #held = new WeakSet<Peer>();
  /** The timer of each session's next `session.usage`, while that is wanted. */
  readonly #usage = new Map<Peer, Timer>();
  /** The tokens of the publishers that a track started with, who may have left when it ends. */
  readonly #publisherTokens = new WeakMap<TrackRun["track"], string[]>();
  readonly #wanted: WantedEvents;

  constructor(hub: Hub, listener: ThreadListener, options: Pick<ThreadOptions, "usageInterval" | "thread">) {
    this.#hub = hub;
    this.#listener = listener;
    this.#thread = options.thread?.index;
    this.#wanted = new WantedEvents(options.thread?.memory.wanted);
    this.#usageInterval = options.usageInterval ?? DEFAULT_USAGE_MS;
  }

  /** The open sessions by their IDs, oldest first. */
  get peers(): ReadonlyMap<number, Peer> {
    return this.#peers;
  }

  /** Has every thread report the events of these types from now on. The others must then `reviewUsage`. */
  want(types: readonly RelayEvent["type"][]): void {
    this.#wanted.set(types);
    this.reviewUsage();
  }

  /** Starts or stops the timers of `session.usage`, according to whether it is wanted. */
  reviewUsage(): void {
    for (const peer of this.#peers.values()) if (!this.#usage.has(peer)) this.#awaitUsage(peer);
    if (this.#wanted.has("session.usage")) return;
    for (const timer of this.#usage.values()) timer.cancel();
    this.#usage.clear();
  }

  view(peer: Peer): SessionView {
    return viewSession(peer, this.#thread);
  }

  /** As `view`, and the listener will hear of the session's end. */
  hold(peer: Peer): SessionView {
    this.#held.add(peer);
    return this.view(peer);
  }

  attached(peer: Peer): void {
    const { session } = peer;
    this.#peers.set(session.id, peer);
    this.#report("session.open", peer);
    this.#awaitUsage(peer);
    session.onClose((info) => {
      this.#peers.delete(session.id);
      this.#usage.delete(peer);
      if (this.#wanted.has("session.close")) {
        const ending = {
          code: info.code ?? null,
          reason: redact(info.reason, tokensOf(session)),
          local: info.local,
        };
        this.#listener.sessionEvent({ type: "session.close", ...this.#describe(peer), ...ending });
      }
      if (this.#held.has(peer)) this.#listener.sessionEnded(this.view(peer), info);
    });
  }

  trackStarted(run: TrackRun): void {
    // The tokens are kept even while nobody listens, since somebody may by the time that the track ends.
    const { heard } = run.track.publishers.upstreams;
    this.#publisherTokens.set(run.track, heard.flatMap(({ session }) => session ? tokensOf(session) : []));
    this.#turn("track.start", run);
  }

  trackEnded(run: TrackRun): void {
    this.#turn("track.end", run);
  }

  incident({ kind, track, path }: Incident): void {
    if (kind === "restart") this.#listener.trackRestarted?.(`${track} ${path}`);
  }

  #turn(type: "track.start" | "track.end", run: TrackRun): void {
    this.#listener.trackTurned({
      key: `${safeName(run.track.name)} ${run.path}`,
      isRunning: type === "track.start",
      event: this.#wanted.has(type) ? { type, time: Date.now(), ...this.#describeTrack(run) } : undefined,
    });
  }

  #report(type: "session.open" | "session.usage", peer: Peer): void {
    if (this.#wanted.has(type)) this.#listener.sessionEvent({ type, ...this.#describe(peer) });
  }

  /** The subject is left as it is, since the operator has chosen it and bills by it. */
  #describe(peer: Peer): SessionView & { time: number } {
    const view = this.hold(peer);
    const tokens = tokensOf(peer.session);
    const { path, label, implementation } = view;
    return {
      time: Date.now(),
      ...view,
      path: redact(path, tokens),
      label: label && redact(label, tokens),
      implementation: implementation && redact(implementation, tokens),
    };
  }

  #describeTrack(run: TrackRun): TrackView {
    const view = viewTrack(run);
    const clean = (text: string) => redact(text, this.#publisherTokens.get(run.track) ?? []);
    return { ...view, path: clean(view.path), namespace: clean(view.namespace), name: clean(view.name) };
  }

  /** Each session reports at multiples of its own age, which spreads the events as the sessions' starts were. */
  #awaitUsage(peer: Peer, after = this.#hub.clock.now()): void {
    const interval = this.#usageInterval;
    if (interval === 0 || !this.#wanted.has("session.usage") || !peer.session.isOpen) return;
    const { clock } = this.#hub;
    const due = after + interval - (after - peer.since) % interval;
    const report = () => {
      this.#usage.delete(peer);
      this.#report("session.usage", peer);
      // A timer may run a little early, and must not be set for the same time again.
      this.#awaitUsage(peer, Math.max(clock.now(), due + interval / 2));
    };
    this.#usage.set(peer, peer.session.after(due - clock.now(), report));
  }
}
