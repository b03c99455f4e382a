import type { FullName } from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import type { Distance } from "../reach.ts";
import type { Listing } from "./network.ts";
import type { RemotePublishers } from "./remote_publishers.ts";

/**
 * Tells the relay's other threads what this one has of a track at first hand, beyond what its sessions offer: that it
 * is subscribed to a publisher, and that it has Objects, which can be fetched after the publisher has gone.
 */
export class Holdings {
  readonly #remote: RemotePublishers;
  readonly #name: FullName;
  /** Where the present incarnation has come from, other than through another thread. */
  #sources: Distance[] = [];
  #listed?: Map<string, () => void>;
  /** When the present incarnation was listed as cached. */
  since = -Infinity;

  constructor(remote: RemotePublishers, name: FullName) {
    this.#remote = remote;
    this.#name = name;
  }

  /** Whether the present incarnation is more than a copy of another thread's. */
  get isFirstHand(): boolean {
    return this.#sources.length > 0;
  }

  /** A session of this thread, at this distance, has begun to serve the present incarnation. */
  add(distance: Distance): void {
    if (!this.#sources.includes(distance)) this.#sources.push(distance);
  }

  /** The track has started over. */
  clear(): void {
    this.#listed?.forEach((unlist) => unlist());
    this.#listed = undefined;
    this.#sources = [];
    this.since = -Infinity;
  }

  /** Brings the listings up to date. */
  review(upstreams: { readonly log: TrackLog; readonly heard: UpstreamSubscription[] }): void {
    if (this.#remote.resources.network.thread.count === 1) return;
    for (const distance of this.#sources) {
      const heard = upstreams.heard.filter((upstream) =>
        upstream.distance === distance && !upstream.isThread
      );
      this.#set("cached", distance, heard.length > 0 || !upstreams.log.isEmpty);
      this.#set("served", distance, heard.some(({ onDemand }) => onDemand));
    }
  }

  #set(kind: Listing["kind"], distance: Distance, holds: boolean): void {
    const [listed, key] = [this.#listed ??= new Map(), `${kind} ${distance}`];
    if (listed.has(key) === holds) return;
    if (holds) {
      const since = this.#remote.seniority();
      if (kind === "cached") this.since = since;
      listed.set(key, this.#remote.list({ ...this.#name, since, kind }, distance));
    } else {
      listed.get(key)();
      listed.delete(key);
      if (listed.size === 0) this.since = -Infinity;
    }
  }
}
