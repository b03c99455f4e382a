import { Alarm } from "../../clock.ts";
import type { Session, TrackEnd } from "../../session/mod.ts";
import { DoneCode, type RequestError } from "../../wire/mod.ts";
import type { UpstreamSubscriptions } from "../ingest/upstream_subscriptions.ts";
import { type Distance, isThreadReach, type Reach, reaches } from "../reach.ts";
import type { RemoteRelay } from "../remote/network.ts";
import type { Resources } from "../resources.ts";
import { RESTARTED } from "./restart.ts";

/** How long subscribers wait for a publisher that has been asked, once the last one that was sending has left. */
const ANSWER_MS = 3000;

/** The least time before a publisher that has refused is asked again. */
const SOONEST_RETRY_MS = 100;

/** The PUBLISH_DONE after `--publisher-grace`. A relay that gets it does not wait all over again. */
const GRACE_OVER: TrackEnd = {
  code: DoneCode.INTERNAL_ERROR,
  reason: "the publisher was lost, and none took its place",
};

/** The PUBLISH_DONE for a thread whose publisher here has been set aside. That thread turns to the successor itself. */
const SET_ASIDE: TrackEnd = {
  code: DoneCode.INTERNAL_ERROR,
  reason: "another publisher has taken the track over",
};

/** The time in which a track has no publisher, and its subscribers are kept for the next one. */
export class Handover {
  /** Why the last publisher went. */
  cause: TrackEnd = RESTARTED;
  /** Whether subscribers are being kept for a publisher to come back, rather than for a link to be mended. */
  inGrace = false;
  /** Whether the grace is also another thread's, whose subscribers do not show here. */
  isShared = false;
  readonly #upstreams: UpstreamSubscriptions;
  readonly #resources: Resources;
  readonly #alarm: Alarm;
  /** Where the link leads that is being mended. */
  #link?: Distance;

  /** @param expired Called when no publisher has come in time. */
  constructor(upstreams: UpstreamSubscriptions, resources: Resources, expired: () => void) {
    this.#upstreams = upstreams;
    this.#resources = resources;
    this.#alarm = new Alarm(resources.clock, expired);
  }

  /** What subscribers are told if the track is over now. */
  get end(): TrackEnd {
    return this.inGrace ? GRACE_OVER : this.cause;
  }

  /** What subscribers are told if no publisher within their reach is left, though the track has not started over. */
  causeFor(reach: Reach): TrackEnd {
    return isThreadReach(reach) && this.cause.reason === RESTARTED.reason ? SET_ASIDE : this.cause;
  }

  /** Whether it keeps subscribers with this reach. Another thread has its own grace, since the next publisher may be anywhere. */
  keeps(reach: Reach): boolean {
    return this.inGrace ? reach !== "thread" : !!this.#link && reaches(reach, this.#link);
  }

  /** Keeps the subscribers while a publisher that has been asked may still answer. */
  awaitAnswer(): void {
    this.#alarm.set(this.#resources.clock.now() + ANSWER_MS);
  }

  /** Keeps the subscribers while the link to a relay is mended. */
  awaitLink({ grace, distance }: RemoteRelay): void {
    this.#link = distance;
    this.#keep(Math.max(grace, this.#resources.publisherGrace));
  }

  /** Keeps the subscribers for `--publisher-grace`, unless the publisher meant to end the track. Returns whether it does. */
  awaitPublisher({ code, reason }: TrackEnd): boolean {
    const { publisherGrace } = this.#resources;
    const deliberate = code === DoneCode.TRACK_ENDED || code === DoneCode.MALFORMED_TRACK;
    if (publisherGrace === 0 || deliberate || reason === GRACE_OVER.reason) return false;
    this.#keep(publisherGrace);
    return this.inGrace = true;
  }

  /** During the grace, a publisher that has refused with a Retry Interval is asked again when that is up. */
  refused(session: Session, { retry }: RequestError, ask: () => void): void {
    if (!this.inGrace || !retry) return;
    session.after(Math.max(retry - 1, SOONEST_RETRY_MS), () => {
      if (this.inGrace && session.takesRequests) ask();
    });
  }

  /** A publisher has come. Streams that broke off on a link are still kept, until a Backfill has mended them. */
  succeed(): void {
    if (this.inGrace) this.stop();
    else this.#alarm.clear();
  }

  stop(): void {
    this.#alarm.clear();
    this.inGrace = false;
    this.isShared = false;
    this.#link = undefined;
    this.#upstreams.log.awaitedUntil = -Infinity;
  }

  #keep(ms: number): void {
    this.#alarm.clear();
    this.#alarm.set(this.#upstreams.log.awaitedUntil = this.#resources.clock.now() + ms);
  }
}
