/** The publishing side of a client. A page that only subscribes need not load it. */

import { Hub, type Peer, type Scope, type Track } from "../hub/mod.ts";
import { type Request, RequestEnded, type Session } from "../session/mod.ts";
import { LOSSLESS, UNSHAPED } from "../shape/core.ts";
import { type FullName, RequestCode } from "../wire/mod.ts";
import { planTrack, type TrackOptions, TrackWriter } from "./track_writer.ts";
import { WriteWatch } from "./write_watch.ts";

/** How much of its own tracks a client keeps. */
const OWN_CACHE = { size: 64 * 2 ** 20, age: 60_000 } as const;

/** How often `demand` looks for a subscription. */
const DEMAND_POLL_MS = 20;

/** How to publish a track. */
export interface PublishOptions extends TrackOptions {
  /** Whether to send nothing until the relay subscribes, which it does for tracks in an announced namespace. */
  readonly onDemand?: boolean;
}

/** What a client publishes goes through a hub of its own, which brings filters, priorities and a cache with it. */
export class Publisher {
  readonly #session: Session;
  readonly #hub: Hub;
  readonly #scope: Scope;
  readonly #peer: Peer;
  /** Tracks that reach the relay only if it subscribes. */
  readonly #unsent = new WeakMap<TrackWriter, Track>();
  readonly #watches = new Set<WriteWatch>();

  /** Takes over the serving of the session's requests. */
  constructor(session: Session, { live }: { live?: boolean }) {
    this.#session = session;
    this.#hub = new Hub({ clock: session.clock, cache: OWN_CACHE });
    this.#scope = this.#hub.enter("/").scope;
    this.#peer = this.#hub.attach(session, {
      path: "/",
      profile: live ? UNSHAPED : LOSSLESS,
      mayPublish: false,
    });
  }

  /** Serves a request that came before this was made. */
  serve(request: Request): void {
    this.#peer.serve(request);
  }

  async publish(fullName: FullName, options: PublishOptions): Promise<TrackWriter> {
    const plan = planTrack(options);
    if (!this.#session.isOpen) throw new RequestEnded("lost");
    const track = this.#scope.track(fullName);
    if (track.live) throw new TypeError("this client already publishes that track");
    const watch: WriteWatch = new WriteWatch(this.#peer, track, () => this.#watches.delete(watch));
    this.#watches.add(watch);
    const writer = new TrackWriter(this.#peer, track, { ...plan, watch });
    const subscription = options.onDemand ? undefined : this.#peer.subscriptions.publish(track);
    const refusal = await subscription?.sender.answered;
    if (subscription && !refusal) watch.follow(subscription);
    if (!refusal || refusal.code === RequestCode.NOT_SUPPORTED || refusal.code === RequestCode.UNINTERESTED) {
      if (refusal || options.onDemand) this.#unsent.set(writer, track);
      return writer;
    }
    await writer.end();
    throw refusal;
  }

  async demand(writer: TrackWriter): Promise<void> {
    const track = this.#unsent.get(writer);
    const session = this.#session;
    while (track?.live && session.isOpen && !this.#peer.subscriptions.subscribesTo(track)) {
      await new Promise<void>((resolve) => session.clock.after(DEMAND_POLL_MS, resolve));
    }
  }

  /** The application is about to close the session. */
  closing(): void {
    for (const watch of this.#watches) watch.closing();
  }

  /** The session has ended. */
  async close(): Promise<void> {
    for (const watch of this.#watches) watch.sessionEnded();
    await this.#hub.close();
  }
}
