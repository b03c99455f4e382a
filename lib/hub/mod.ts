/**
 * Namespaces, tracks, subscriptions, forwarding and the cache. It never asks for a draft number or a kind of transport.
 * @module
 */

export type { CacheBounds } from "./cache/cache.ts";
export { declaredGaps, Malformed } from "./cache/malformed.ts";
export type * from "./delivery/observer.ts";
export * from "./hub.ts";
export * from "./overview.ts";
export type { Peer, PeerOptions } from "./peer.ts";
export type { Scope } from "./scope.ts";
export type { Archive } from "./fetch/archive.ts";
export type { UpstreamSubscription } from "./ingest/upstream_subscription.ts";
export type { Track } from "./track/track.ts";
export type { Listing, Network, NetworkScope, RemoteRelay } from "./remote/network.ts";
export type { Distance, ThreadReach } from "./reach.ts";
export { type Incident, record } from "./track/incidents.ts";
export { UNREACHABLE } from "./errors.ts";
