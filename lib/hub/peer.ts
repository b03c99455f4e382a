import {
  type Authorizer,
  type Permit,
  relaysPassedBy,
  type Request,
  type Session,
  type TrackEnd,
} from "../session/mod.ts";
import type { ShapeProfile } from "../shape/core.ts";
import { DoneCode, RequestCode, RequestError, ResetCode, SessionCode } from "../wire/mod.ts";
import type { DeliveryObserver } from "./delivery/observer.ts";
import { rangeFiltersOf } from "./delivery/range_filters.ts";
import { SendLoop } from "./delivery/send_loop.ts";
import type { Subscription } from "./delivery/subscription.ts";
import { Subscriptions } from "./delivery/subscriptions.ts";
import type { Steps } from "./delivery/workload.ts";
import { Quota } from "./quota.ts";
import type { ThreadReach } from "./reach.ts";
import { serveFetch } from "./requests/fetch.ts";
import { Prefixes } from "./requests/prefixes.ts";
import { servePublish } from "./requests/publish.ts";
import { servePublishNamespace } from "./requests/publish_namespace.ts";
import { serveRingCheck } from "./requests/ring_check.ts";
import { serveSubscribe } from "./requests/subscribe.ts";
import { serveSubscribeNamespace } from "./requests/subscribe_namespace.ts";
import { serveSubscribeTracks } from "./requests/subscribe_tracks.ts";
import { serveTrackStatus } from "./requests/track_status.ts";
import type { Scope } from "./scope.ts";

/** The memory of an Object's place in a queue. */
const QUEUED_OBJECT_BYTES = 100;

/** A session that must be unloaded twice within this time is closed. */
const PROBATION_MS = 10_000;

/** How many steps it takes to end a subscription. */
const ABORT_STEPS = 10;

/** How a session is served. */
export interface PeerOptions {
  readonly profile: ShapeProfile;
  /** Whether it may publish here. A client's own hub only serves. */
  readonly mayPublish?: boolean;
  /** What its client calls it. */
  readonly label?: string;
  /** Who it is, if it has no authorizer to say so. */
  readonly subject?: string;
  /** Absent when it may do anything. */
  readonly authorizer?: Authorizer;
  /** Whether it is another node of the cluster. */
  readonly isNode?: boolean;
  /** Present if it is another thread of this relay. */
  readonly reach?: ThreadReach;
  /** Whether it carries many clients' requests, and so has no quota. */
  readonly trusted?: boolean;
  /** Told of each Object for the session that is held or dropped. */
  readonly observer?: DeliveryObserver;
}

/** One session as the hub serves it: each request is checked, and then handed to its file in `requests/`. */
export class Peer {
  readonly sendLoop: SendLoop;
  readonly subscriptions: Subscriptions;
  readonly label?: string;
  readonly isNode: boolean;
  /** When it was attached. */
  readonly since: number;
  readonly #scope: Scope;
  readonly #subject?: string;
  readonly #mayPublish: boolean;
  readonly #trusted?: boolean;
  readonly #quota: Quota;
  readonly #authorizer?: Authorizer;
  readonly #namespacePrefixes: Prefixes;
  readonly #trackPrefixes: Prefixes;
  #unloadedAt = -Infinity;

  constructor(
    readonly session: Session,
    scope: Scope,
    { profile, label, subject, authorizer, isNode = false, reach, trusted, mayPublish = true, observer }:
      PeerOptions,
  ) {
    this.sendLoop = new SendLoop(session, profile, observer);
    this.subscriptions = new Subscriptions(session, this.sendLoop, reach ?? (isNode ? "relay" : "anywhere"));
    this.label = label;
    this.isNode = isNode;
    this.since = scope.clock.now();
    this.#scope = scope;
    this.#namespacePrefixes = new Prefixes(session.allowsOverlap);
    this.#trackPrefixes = new Prefixes(session.allowsOverlap);
    this.#subject = subject;
    this.#mayPublish = mayPublish;
    this.#trusted = trusted;
    this.#quota = new Quota(session, { exempt: trusted });
    this.#authorizer = authorizer;
    session.onRequest = (request) => this.#screenUpdates(request, authorizer?.follow(request));
    session.serve((request) => this.serve(request));
  }

  get profile(): ShapeProfile {
    return this.sendLoop.scheduler.profile;
  }

  /** Who it is, if that is known. */
  get subject(): string | undefined {
    return this.#subject ?? this.#authorizer?.subject;
  }

  /** Whether it has announced a namespace or sent PUBLISH. */
  get publishes(): boolean {
    return this.#quota.offers > 0;
  }

  /** The bytes that it holds for sending: in its queues, for the transport, and in the records of both. */
  get queued(): number {
    const { workload, scheduler } = this.sendLoop;
    let bytes = this.session.unsent + workload.bytes - workload.sharedInQueues;
    for (const [, { queued }] of scheduler.stats) {
      bytes += queued.bytes + queued.objects * QUEUED_OBJECT_BYTES;
    }
    return bytes;
  }

  /** Relieves the relay by ending its subscriptions. If it has none, or that has just been tried, it is closed. */
  unload(): void {
    const end = { code: DoneCode.EXCESSIVE_LOAD, reason: "the relay has too much queued" };
    const now = this.session.clock.now();
    if (this.subscriptions.size === 0 || now - this.#unloadedAt < PROBATION_MS) {
      return this.session.close(SessionCode.INTERNAL_ERROR, end.reason);
    }
    this.#unloadedAt = now;
    this.sendLoop.workload.run(abortAll([...this.subscriptions], end));
  }

  /** Swaps its shaping profile, with whatever is queued. */
  reshape(profile: ShapeProfile): void {
    if (profile === this.profile) return;
    this.sendLoop.reshape(profile);
    for (const subscription of this.subscriptions) subscription.reclassify(this.sendLoop.clock.now());
  }

  /** Checks and answers one of the session's requests. */
  serve(request: Request): void {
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
    const rangeFilters = rangeFiltersOf(request.message.params);
    if (rangeFilters instanceof RequestError) return request.reject(rangeFilters);
    const { session, sendLoop, subscriptions } = this;
    const serving = {
      session,
      sendLoop,
      subscriptions,
      scope: this.#scope,
      reach: subscriptions.reach,
      trusted: this.#trusted,
      rangeFilters,
      permit,
    };
    const passed = relaysPassedBy(request.message);
    if (passed) session.spawn(serveRingCheck(request, serving, passed));
    else if (request.is("SUBSCRIBE")) serveSubscribe(request, serving);
    else if (request.is("FETCH")) serveFetch(request, serving);
    else if (request.is("TRACK_STATUS")) serveTrackStatus(request, serving);
    else if (request.is("SUBSCRIBE_NAMESPACE")) {
      serveSubscribeNamespace(request, serving, this.#namespacePrefixes);
    } else if (request.is("SUBSCRIBE_TRACKS")) serveSubscribeTracks(request, serving, this.#trackPrefixes);
    else if (!this.#mayPublish) {
      request.reject(new RequestError(RequestCode.UNINTERESTED, "this endpoint takes no tracks"));
    } else if (request.is("PUBLISH")) servePublish(request, serving);
    else if (request.is("PUBLISH_NAMESPACE")) servePublishNamespace(request, serving);
  }
}

function* abortAll(subscriptions: readonly Subscription[], end: TrackEnd): Steps {
  for (const subscription of subscriptions) {
    subscription.abort(end, ResetCode.EXCESSIVE_LOAD);
    yield ABORT_STEPS;
  }
}
