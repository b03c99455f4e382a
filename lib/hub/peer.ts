import {
  type Authorizer,
  type Permit,
  type Request,
  requestOk,
  type Session,
  TrackSender,
} from "../session/mod.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import { DoneCode, type Params, RequestCode, RequestError, ResetCode, SessionCode } from "../wire/mod.ts";
import { apply } from "./requests/pending.ts";
import { Prefixes, serveDiscovery } from "./requests/subscribe_namespace.ts";
import { FetchService } from "./requests/fetch.ts";
import { SendLoop } from "./delivery/send_loop.ts";
import { Quota } from "./quota.ts";
import type { Scope } from "./scope.ts";
import { RangeFilters, rangeFiltersOf } from "./delivery/range_filters.ts";
import { Subscription, type SubscriptionParts } from "./delivery/subscription.ts";
import type { Track } from "./track/track.ts";
import { type OfferTaker, TrackOffers } from "./requests/subscribe_tracks.ts";

/** How a session is served. */
export interface PeerOptions {
  readonly profile: ShapeProfile;
  /** Whether it may publish here. A client's own hub only serves. */
  readonly mayPublish?: boolean;
  /** What its client calls it. */
  readonly label?: string;
  /** Absent when it may do anything. */
  readonly authorizer?: Authorizer;
  /** Whether it is another node of the cluster. */
  readonly forNode?: boolean;
  /** Whether it carries many clients' requests, and so has no quota. */
  readonly trusted?: boolean;
}

/** One session as the hub serves it: each of its requests is handed to the part that deals with it. */
export class Peer implements OfferTaker {
  readonly sendLoop: SendLoop;
  readonly label?: string;
  readonly forNode?: boolean;
  /** When it was attached. */
  readonly since: number;
  readonly #scope: Scope;
  readonly #mayPublish: boolean;
  readonly #quota: Quota;
  readonly #authorizer?: Authorizer;
  readonly #subscriptions = new Set<Subscription>();
  readonly #namespacePrefixes: Prefixes;
  readonly #trackPrefixes: Prefixes;

  constructor(
    readonly session: Session,
    scope: Scope,
    { profile, label, authorizer, forNode, trusted, mayPublish = true }: PeerOptions,
  ) {
    this.sendLoop = new SendLoop(session, profile);
    this.label = label;
    this.forNode = forNode;
    this.since = scope.clock.now();
    this.#scope = scope;
    this.#namespacePrefixes = new Prefixes(session.allowsOverlap);
    this.#trackPrefixes = new Prefixes(session.allowsOverlap);
    this.#mayPublish = mayPublish;
    this.#quota = new Quota(session, { exempt: trusted });
    this.#authorizer = authorizer;
    session.onRequest = (request) => this.#screenUpdates(request, authorizer?.follow(request));
    session.serve((request) => this.#screen(request));
  }

  /** Its established subscriptions. */
  get subscriptions(): ReadonlySet<Subscription> {
    return this.#subscriptions;
  }

  get profile(): ShapeProfile {
    return this.sendLoop.scheduler.profile;
  }

  /** Whether it has announced a namespace or sent PUBLISH. */
  get publishes(): boolean {
    return this.#quota.offers > 0;
  }

  /** The bytes that wait for it, in its queues and for the transport. */
  get queued(): number {
    let bytes = this.session.unsent;
    for (const [, { queued }] of this.sendLoop.scheduler.stats) bytes += queued.bytes;
    return bytes;
  }

  /** Ends its subscriptions to relieve the relay, or if it has none, the session with its FETCHes. */
  unload(): void {
    const end = { code: DoneCode.EXCESSIVE_LOAD, reason: "the relay has too much queued" };
    if (this.#subscriptions.size === 0) this.session.close(SessionCode.INTERNAL_ERROR, end.reason);
    for (const subscription of this.#subscriptions) subscription.abort(end, ResetCode.EXCESSIVE_LOAD);
  }

  /** Swaps its shaping profile, with whatever is queued. */
  reshape(profile: ShapeProfile): void {
    if (profile === this.profile) return;
    this.sendLoop.reshape(profile);
    for (const subscription of this.#subscriptions) subscription.reclassify(this.sendLoop.clock.now());
  }

  receives(track: Track): boolean {
    return this.#subscriptions.values().some(({ sender, trackLog: log, ending }) =>
      log === track.log && !ending && sender.message.kind === "SUBSCRIBE"
    );
  }

  /** Offers it a live track with PUBLISH, on terms that a SUBSCRIBE could have set. */
  publish(
    track: Track,
    terms: { params: Params; rangeFilters: RangeFilters } = { params: {}, rangeFilters: RangeFilters.OPEN },
  ): Subscription {
    const { log } = track;
    const sender = TrackSender.publish(this.session, {
      track: track.name,
      // The session leaves out what a PUBLISH cannot carry.
      params: { ...terms.params, tokens: undefined, largest: log.largest },
      properties: log.propertiesFor(terms.params),
    });
    const subscription = this.#subscription(track, { sender, ...terms });
    track.join(subscription);
    return subscription;
  }

  #screen(request: Request): void {
    const refusal = this.#quota.admit(request);
    if (refusal) return request.reject(refusal);
    if (!this.#authorizer) return this.#handle(request);
    this.session.spawn(
      this.#authorizer.check(request).then((verdict) => {
        if (request.ended || !this.session.isOpen) return;
        if (verdict instanceof RequestError) request.reject(verdict);
        else this.#handle(request, verdict);
      }),
    );
  }

  #screenUpdates(request: Request, permit?: Permit): void {
    request.screen = (params) =>
      this.#quota.pace() ?? (params.tokens || params.prefix ? permit?.renew(params) : undefined);
  }

  #handle(request: Request, permit?: Permit): void {
    this.#screenUpdates(request, permit);
    const { session, sendLoop } = this;
    const scope = this.#scope;
    const rangeFilters = rangeFiltersOf(request.message.params);
    if (rangeFilters instanceof RequestError) request.reject(rangeFilters);
    else if (request.is("SUBSCRIBE")) this.#subscribe(request, rangeFilters);
    else if (request.is("TRACK_STATUS")) this.#status(request);
    else if (request.is("SUBSCRIBE_NAMESPACE")) {
      serveDiscovery(scope, request, { prefixes: this.#namespacePrefixes, permit });
    } else if (request.is("SUBSCRIBE_TRACKS")) {
      new TrackOffers(scope, request, { taker: this, prefixes: this.#trackPrefixes, permit }).start();
    } else if (request.is("FETCH")) {
      new FetchService(scope.track(request.message.track), request, {
        session,
        sendLoop,
        rangeFilters,
        forNode: this.forNode,
      }).start();
    } else if (!this.#mayPublish) {
      request.reject(new RequestError(RequestCode.UNINTERESTED, "this endpoint takes no tracks"));
    } else if (request.is("PUBLISH")) this.#take(request);
    else if (request.is("PUBLISH_NAMESPACE")) this.#announce(request);
  }

  #subscribe(request: Request<"SUBSCRIBE">, rangeFilters: RangeFilters): void {
    const { params } = request.message;
    const track = this.#scope.track(request.message.track);
    const start = () => {
      const sender = TrackSender.subscribed(this.session, request);
      sender.accept({ largest: track.log.largest }, track.log.propertiesFor(params));
      return this.#subscription(track, { sender, params, rangeFilters });
    };
    apply(track, request, { start, forNode: this.forNode });
  }

  /** A subscription answers this for every publisher, even those that ignore TRACK_STATUS (section 9.13). */
  #status(request: Request<"TRACK_STATUS">): void {
    const track = this.#scope.track(request.message.track);
    const start = () => {
      request.accept(
        requestOk({ largest: track.log.largest }, track.log.propertiesFor(request.message.params)),
      );
      request.finish();
      return undefined;
    };
    apply(track, request, { start, forNode: this.forNode });
  }

  #take(request: Request<"PUBLISH">): void {
    request.over.then(this.#scope.list(request.message.track));
    this.#scope.track(request.message.track).publish(this.session, request);
  }

  #announce(request: Request<"PUBLISH_NAMESPACE">): void {
    request.over.then(this.#scope.list({ namespace: request.message.prefix }));
    request.accept();
    request.over.then(this.#scope.announce(request.message.prefix, this.session));
  }

  #subscription(track: Track, parts: Omit<SubscriptionParts, "sendLoop">): Subscription {
    const subscription = new Subscription(track, {
      ...parts,
      sendLoop: this.sendLoop,
      forNode: this.forNode,
    });
    this.#subscriptions.add(subscription);
    subscription.over.then(() => this.#subscriptions.delete(subscription));
    return subscription;
  }
}
