import { type Request, requestOk, type Session, TrackSender } from "../session/mod.ts";
import type { ShapeProfile } from "../shape/mod.ts";
import { type Params, RequestCode, RequestError } from "../wire/mod.ts";
import { apply } from "./application.ts";
import { Prefixes, serveDiscovery } from "./discovery.ts";
import { FetchService } from "./fetch/serve.ts";
import { Outlet } from "./outlet.ts";
import type { Scope } from "./scope.ts";
import { Subscription } from "./subscription.ts";
import type { Track } from "./track.ts";

/** How a session is served. */
export interface PeerOptions {
  readonly profile: ShapeProfile;
  /** Whether it may publish here. A client's own hub only serves. */
  readonly mayPublish?: boolean;
}

/** One session as the hub serves it: each of its requests is handed to the part that deals with it. */
export class Peer {
  readonly outlet: Outlet;
  readonly #scope: Scope;
  readonly #mayPublish: boolean;
  readonly #subscriptions = new Set<Subscription>();
  readonly #watched = new Prefixes();

  constructor(readonly session: Session, scope: Scope, { profile, mayPublish = true }: PeerOptions) {
    this.outlet = new Outlet(session, profile);
    this.#scope = scope;
    this.#mayPublish = mayPublish;
    session.serve((request) => this.#handle(request));
  }

  /** Its established subscriptions. */
  get subscriptions(): ReadonlySet<Subscription> {
    return this.#subscriptions;
  }

  /** Offers it a live track with PUBLISH. Resolves with its refusal, or with nothing once it accepts. */
  publish(track: Track, params: Params = {}): Promise<RequestError | undefined> {
    const { largest, properties } = track.log;
    const sender = TrackSender.publish(this.session, {
      track: track.name,
      params: { ...params, largest },
      properties,
    });
    track.join(this.#subscription(track, sender));
    return sender.answered;
  }

  #handle(request: Request): void {
    const publishes = request.is("PUBLISH") || request.is("PUBLISH_NAMESPACE");
    const { kind } = request.message;
    if (publishes && !this.#mayPublish) {
      request.reject(new RequestError(RequestCode.UNINTERESTED, "this endpoint takes no tracks"));
    } else if (request.is("SUBSCRIBE")) this.#subscribe(request);
    else if (request.is("TRACK_STATUS")) this.#status(request);
    else if (request.is("FETCH")) {
      new FetchService(this.#scope.track(request.message.track), request, this).start();
    } else if (request.is("PUBLISH")) this.#scope.track(request.message.track).publish(this.session, request);
    else if (request.is("PUBLISH_NAMESPACE")) this.#announce(request);
    else if (request.is("SUBSCRIBE_NAMESPACE")) serveDiscovery(this.#scope, request, this.#watched);
    else request.reject(new RequestError(RequestCode.NOT_SUPPORTED, `${kind} is not supported`));
  }

  #subscribe(request: Request<"SUBSCRIBE">): void {
    const track = this.#scope.track(request.message.track);
    apply(track, request, () => {
      const sender = TrackSender.subscribed(this.session, request);
      sender.accept({ largest: track.log.largest }, track.log.propertiesFor(request.message.params));
      return this.#subscription(track, sender);
    });
  }

  /** A subscription answers this for every publisher, even those that ignore TRACK_STATUS (section 9.13). */
  #status(request: Request<"TRACK_STATUS">): void {
    const track = this.#scope.track(request.message.track);
    apply(track, request, () => {
      request.accept(
        requestOk({ largest: track.log.largest }, track.log.propertiesFor(request.message.params)),
      );
      request.finish();
      return undefined;
    });
  }

  #announce(request: Request<"PUBLISH_NAMESPACE">): void {
    request.accept();
    request.over.then(this.#scope.announce(request.message.prefix, this.session));
  }

  #subscription(track: Track, sender: TrackSender): Subscription {
    const subscription = new Subscription(track, { sender, outlet: this.outlet });
    this.#subscriptions.add(subscription);
    subscription.over.then(() => this.#subscriptions.delete(subscription));
    return subscription;
  }
}
