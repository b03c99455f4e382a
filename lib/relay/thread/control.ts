import {
  type BroadcastView,
  type Hub,
  type Peer,
  type SessionView,
  type TrackView,
  viewBroadcasts,
  viewTracks,
} from "../../hub/mod.ts";
import { closeWithNotice } from "../../session/compat/deferred_close.ts";
import type { ShapeProfile } from "../../shape/mod.ts";
import type { Selection } from "../../web/control.ts";
import { SessionCode } from "../../wire/mod.ts";
import { DEFAULT_DRAIN_MS, sendAway } from "../drain.ts";
import type { RelayEvent } from "../events.ts";
import type { Profiles } from "../profiles.ts";
import type { GoAwayOptions } from "../session_handle.ts";
import type { Reporter } from "./reporter.ts";

/** Characters of a reason beyond this are cut off, so that it fits every transport's close frame. */
const MAX_REASON = 250;

/** Shows one thread's sessions and tracks, and acts on them. Each method answers at once, and its arguments have been checked. */
export class ThreadControl {
  readonly #hub: Hub;
  readonly #reporter: Reporter;
  readonly #profiles: Profiles;

  constructor(hub: Hub, { reporter, profiles }: { reporter: Reporter; profiles: Profiles }) {
    this.#hub = hub;
    this.#reporter = reporter;
    this.#profiles = profiles;
  }

  cacheBytes(): number {
    return this.#hub.cache.bytes;
  }

  tracks(): TrackView[] {
    return viewTracks(this.#hub);
  }

  broadcasts(): BroadcastView[] {
    return viewBroadcasts(this.#hub);
  }

  sessions(selection: Selection): SessionView[] {
    return this.#select(selection).map((peer) => this.#reporter.view(peer));
  }

  /** Gives all the sessions, and reports the end of each. */
  hold(): SessionView[] {
    return this.#select({}).map((peer) => this.#reporter.hold(peer));
  }

  /** Has every thread report the events of these types from now on. The others must then `reviewUsage`. */
  want(types: RelayEvent["type"][]): void {
    this.#reporter.want(types);
  }

  reviewUsage(): void {
    this.#reporter.reviewUsage();
  }

  /** Closes sessions so that their clients stay away, and gives their final figures. */
  close(selection: Selection, reason = "closed by the operator"): SessionView[] {
    return this.#select(selection).map((peer) => {
      closeWithNotice(peer.session, SessionCode.UNAUTHORIZED, reason.slice(0, MAX_REASON).toWellFormed());
      return this.#reporter.view(peer);
    });
  }

  goAway(
    id: number,
    { uri, timeout = DEFAULT_DRAIN_MS }: GoAwayOptions,
  ): { sent: boolean; session: SessionView } | undefined {
    const [peer] = this.#select({ id });
    return peer && { sent: sendAway(peer.session, { uri, timeout }), session: this.#reporter.view(peer) };
  }

  /** Throws a RangeError if no profile has the name. */
  reshape(id: number, given: ShapeProfile | string): SessionView | undefined {
    const profile = this.#profiles.resolve(given);
    const [peer] = this.#select({ id });
    peer?.session.guard(() => peer.reshape(this.#profiles.afresh(profile, peer.session)));
    return peer && this.#reporter.view(peer);
  }

  #select({ id, subjects }: Selection): Peer[] {
    const { peers } = this.#reporter;
    const found = id === undefined ? [...peers.values()] : [peers.get(id) ?? []].flat();
    return found.filter((peer) => subjects?.some((subject) => subject === peer.subject) ?? true);
  }
}
