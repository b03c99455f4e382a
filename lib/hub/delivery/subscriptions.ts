import { type Request, type Session, TrackSender } from "../../session/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { Reach } from "../reach.ts";
import type { Track } from "../track/track.ts";
import { RangeFilters } from "./range_filters.ts";
import type { SendLoop } from "./send_loop.ts";
import { Subscription, type SubscriptionParts } from "./subscription.ts";

/** What a subscription asks for: its parameters, and their Range Filters once those have been checked. */
type Asked = Pick<SubscriptionParts, "params" | "rangeFilters" | "givesAll">;

/** One session's downstream subscriptions, and the two ways to begin one. */
export class Subscriptions extends Set<Subscription> {
  readonly #byLog = new Map<TrackLog, Set<Subscription>>();

  constructor(readonly session: Session, readonly sendLoop: SendLoop, public reach: Reach) {
    super();
  }

  /** How many are being served. The others have had PUBLISH_DONE, and wait for the peer to close its half. */
  get served(): number {
    return this.values().reduce((count, { sender }) => count + Number(!sender.ended), 0);
  }

  /** Answers a SUBSCRIBE with SUBSCRIBE_OK. The caller adds the subscription to the track's subscribers. */
  accept(track: Track, request: Request<"SUBSCRIBE">, rangeFilters: RangeFilters): Subscription {
    const { params } = request.message;
    const sender = TrackSender.subscribed(this.session, request);
    const { publishers } = track;
    const givesAll = publishers.givesAll(this.reach, params);
    sender.accept(
      {
        largest: givesAll ? publishers.birth.largest : publishers.upstreams.largest(this.reach),
        incarnation: publishers.nameOf(track.log),
      },
      track.log.propertiesFor(params),
    );
    return this.#begin(track, sender, { params, rangeFilters, givesAll });
  }

  /** Offers a live track with PUBLISH, as if it had been asked for with these parameters. */
  publish(track: Track, asked: Asked = { params: {}, rangeFilters: RangeFilters.OPEN }): Subscription {
    const { log } = track;
    const sender = TrackSender.publish(this.session, {
      track: track.name,
      // The session leaves out what a PUBLISH cannot carry.
      params: { ...asked.params, tokens: undefined, largest: log.largest },
      properties: log.propertiesFor(asked.params),
    });
    const subscription = this.#begin(track, sender, asked);
    track.join(subscription);
    return subscription;
  }

  /** The subscriptions to the track's present incarnation. */
  of({ log }: Track): IteratorObject<Subscription> {
    return (this.#byLog.get(log) ?? new Set<Subscription>()).values();
  }

  /** Whether the session has sent SUBSCRIBE for the track's present incarnation. */
  subscribesTo(track: Track): boolean {
    return this.of(track).some(({ sender, ending }) => !ending && sender.message.kind === "SUBSCRIBE");
  }

  #begin(track: Track, sender: TrackSender, asked: Asked): Subscription {
    const subscription = new Subscription(track, {
      ...asked,
      sender,
      sendLoop: this.sendLoop,
      reach: this.reach,
    });
    this.add(subscription);
    const { log } = track;
    const siblings = this.#byLog.get(log) ?? new Set();
    this.#byLog.set(log, siblings.add(subscription));
    subscription.over.then(() => {
      this.delete(subscription);
      if (siblings.delete(subscription) && siblings.size === 0) this.#byLog.delete(log);
    });
    return subscription;
  }
}
