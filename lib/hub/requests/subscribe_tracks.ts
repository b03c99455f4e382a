import { within } from "../../clock.ts";
import type { Permit, Request } from "../../session/mod.ts";
import { REQUEST_STEPS, Turns } from "../../turns.ts";
import { hasPrefix, type Namespace, type Params, RequestError } from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { RangeFilters, rangeFiltersOf } from "../delivery/range_filters.ts";
import type { Subscription } from "../delivery/subscription.ts";
import type { Subscriptions } from "../delivery/subscriptions.ts";
import type { Scope } from "../scope.ts";
import type { Track } from "../track/track.ts";
import type { Prefixes } from "./prefixes.ts";
import type { Serving } from "./serving.ts";

/** How long a PUBLISH waits for the subscriber to allow its stream before the track is skipped. */
const CREDIT_MS = 1000;

/** How many may wait so. Further tracks are skipped at once. */
const MAX_UNOPENED = 256;

/** Serves a SUBSCRIBE_TRACKS: a PUBLISH for each track under its prefix that others have published (section 3.6). */
export function serveSubscribeTracks(
  request: Request<"SUBSCRIBE_TRACKS">,
  serving: Serving,
  prefixes: Prefixes,
): void {
  new TrackOffers(request, serving, prefixes).start();
}

class TrackOffers {
  readonly #scope: Scope;
  readonly #request: Request<"SUBSCRIBE_TRACKS">;
  readonly #subscriptions: Subscriptions;
  readonly #prefixes: Prefixes;
  readonly #permit?: Permit;
  #prefix: Namespace = [];
  #params: Params;
  #rangeFilters = RangeFilters.OPEN;
  #unwatch?: () => void;
  /** PUBLISHes that wait for a stream. */
  readonly #unopened = new Set<Subscription>();
  /** Incarnations that it has been offered or told of, which only a new PUBLISH brings up again. */
  readonly #offered = new WeakSet<TrackLog>();
  /** The subscriptions that it has begun and that are not over. */
  readonly #running = new WeakMap<TrackLog, Subscription>();

  constructor(
    request: Request<"SUBSCRIBE_TRACKS">,
    { scope, subscriptions, permit }: Serving,
    prefixes: Prefixes,
  ) {
    this.#scope = scope;
    this.#request = request;
    this.#subscriptions = subscriptions;
    this.#prefixes = prefixes;
    this.#permit = permit;
    this.#params = { ...request.message.params, offerId: request.message.id };
  }

  start(): void {
    const request = this.#request;
    const error = this.#adopt(request.message.prefix, this.#params);
    if (error) return request.reject(error);
    request.listener = { update: ({ params }) => this.#update(params) };
    request.over.then(() => {
      this.#unwatch?.();
      this.#prefixes.release(request);
      for (const subscription of this.#unopened) subscription.withdraw();
    });
    request.accept();
    this.#watch();
  }

  #adopt(prefix: Namespace, params: Params): RequestError | undefined {
    const rangeFilters = rangeFiltersOf(params, this.#rangeFilters);
    if (rangeFilters instanceof RequestError) return rangeFilters;
    const refusal = this.#prefixes.claim(this.#request, prefix);
    if (refusal) return refusal;
    this.#prefix = prefix;
    this.#rangeFilters = rangeFilters;
    return undefined;
  }

  #update(params: Params): void {
    const error = this.#adopt(params.prefix ?? this.#prefix, params);
    this.#request.answerUpdate(error ?? {});
    if (error) return this.#request.finish();
    this.#params = { ...this.#params, forward: params.forward ?? this.#params.forward };
    if (params.prefix || params.trackPropertyFilters) this.#watch();
  }

  #watch(): void {
    const { session } = this.#subscriptions;
    this.#unwatch?.();
    this.#unwatch = this.#scope.watchTracks(this.#prefix, {
      session,
      watcher: (track) => {
        this.#offered.delete(track.log);
        session.spawn(this.#offer(track));
      },
    });
    session.spawn(this.#offerPresent(this.#unwatch));
  }

  /** One at a time, so that a long list is paced by stream credit and not skipped for the lack of it. */
  async #offerPresent(watch: () => void): Promise<void> {
    const { session } = this.#subscriptions;
    const turns = Turns.of(session.clock);
    for (const track of this.#scope.tracksUnder(this.#prefix)) {
      if (!turns.spend(REQUEST_STEPS)) await new Promise<void>((resolve) => turns.later(session, resolve));
      if (this.#unwatch !== watch || this.#request.ended) return;
      await this.#offer(track);
    }
  }

  async #offer(track: Track): Promise<void> {
    if (this.#permit?.sees(track.name.namespace) === false) return;
    const { session } = this.#subscriptions;
    const { log } = track;
    if (this.#request.ended || !track.live || this.#offered.has(log)) return;
    const rangeFilters = this.#rangeFilters.isOpen
      ? this.#rangeFilters
      : this.#rangeFilters.forTrack(log.properties.pairs);
    if (!rangeFilters) return;
    // A session is not offered its own tracks.
    if (track.publishers.upstreams.established.some((upstream) => upstream.session === session)) return;
    // A SUBSCRIBE takes the place of the PUBLISH, even while its answer waits behind others (section 7.6).
    if (track.isAwaitedBy(session) || this.#subscriptions.subscribesTo(track)) return;
    if (this.#running.get(log)?.ending === false) return;
    this.#offered.add(log);
    if (!session.goAway && this.#unopened.size < MAX_UNOPENED && !session.starved(CREDIT_MS)) {
      const subscription = this.#subscriptions.publish(track, { params: this.#params, rangeFilters });
      this.#running.set(log, subscription);
      subscription.over.then(() => this.#running.get(log) === subscription && this.#running.delete(log));
      this.#unopened.add(subscription);
      const opened = await within(track.clock, CREDIT_MS, subscription.sender.opened);
      this.#unopened.delete(subscription);
      if (opened || !subscription.withdraw()) return;
    }
    // An update may have moved the prefix in the meantime.
    const { namespace, name } = track.name;
    if (!hasPrefix(namespace, this.#prefix)) return void this.#offered.delete(log);
    const skipped = { namespace: namespace.slice(this.#prefix.length), name };
    this.#request.send({ kind: "PUBLISH_SKIPPED", track: skipped });
  }
}
