/** What a hub is doing, as plain data. Names are in the draft's safe form, and counts only ever rise. */

import type { ClassStats, Tally } from "../shape/core.ts";
import { fromText, type Namespace, safe, safeNamespace, toText } from "../wire/mod.ts";
import type { Hub } from "./hub.ts";
import type { Peer } from "./peer.ts";
import type { Scope } from "./scope.ts";

/** The track that makes a namespace a broadcast. */
const CATALOG = "catalog";

/** One session. Times are milliseconds. */
export interface SessionView {
  readonly id: number;
  readonly label: string | null;
  readonly peer: string;
  readonly transport: string;
  readonly draft: number;
  readonly implementation: string | null;
  readonly path: string;
  readonly profile: string;
  readonly age: number;
  readonly subscriptions: number;
  /** How long the oldest Object in its queues has waited. */
  readonly queueDelay: number;
  readonly received: Tally;
  readonly sent: Tally;
  readonly classes: readonly (Omit<ClassStats, "offer" | "deliver" | "drop"> & { readonly name: string })[];
}

/** One track. */
export interface TrackView {
  readonly path: string;
  readonly namespace: string;
  readonly name: string;
  readonly publishers: number;
  readonly subscribers: number;
  /** `GROUP:OBJECT`, since an ID may be too large for a JSON number. */
  readonly largest: string | null;
  readonly received: Tally;
  readonly cacheBytes: number;
}

/** A namespace that a player could try. */
export interface BroadcastView {
  readonly path: string;
  readonly namespace: string;
  /** Its fields as text, or null if they are not UTF-8. */
  readonly fields: readonly string[] | null;
}

/** A session as it stands now. */
export function viewSession({ session, sendLoop, label, since, subscriptions }: Peer): SessionView {
  const { id, connection, draft, received, clock } = session;
  const now = clock.now();
  const classes = [...sendLoop.scheduler.stats].map(([name, stats]) => ({ name, ...structuredClone(stats) }));
  const total = (unit: keyof Tally) => classes.reduce((sum, { delivered }) => sum + delivered[unit], 0);
  return {
    id,
    label: label ?? null,
    peer: connection.remoteHost,
    transport: connection.kind,
    draft,
    implementation: session.peer.implementation ?? null,
    path: session.target.path,
    profile: sendLoop.scheduler.profile.name,
    age: Math.round(now - since),
    subscriptions: subscriptions.served,
    queueDelay: Math.round(subscriptions.values().reduce((most, each) => Math.max(most, each.delay(now)), 0)),
    received: { ...received },
    sent: { objects: total("objects"), bytes: total("bytes") },
    classes,
  };
}

/** The tracks that have a publisher or something in the cache. */
export function viewTracks(hub: Hub): TrackView[] {
  return [...hub.scopes].flatMap(([path, scope]) =>
    [...scope.tracks.values()].filter(({ live, log }) => live || !log.isEmpty).map((
      { name, log, publishers, subscriberCount },
    ) => ({
      path,
      namespace: safeNamespace(name.namespace),
      name: safe(name.name),
      publishers: publishers.upstreams.heard.length,
      subscribers: subscriberCount,
      largest: log.largest ? `${log.largest.group}:${log.largest.object}` : null,
      received: { ...log.received },
      cacheBytes: log.cost,
    }))
  );
}

/** The namespaces with a live catalog, and those that are announced and may yet turn out to have one. */
export function viewBroadcasts(hub: Hub): BroadcastView[] {
  return [...hub.scopes].flatMap(([path, scope]) =>
    broadcastsOf(scope).map((namespace) => ({
      path,
      namespace: safeNamespace(namespace),
      fields: namespace.every((field) => fromText(toText(field)) === field) ? namespace.map(toText) : null,
    }))
  );
}

function broadcastsOf(scope: Scope): Namespace[] {
  const live = [...scope.tracks.values()].filter((track) => track.live).map(({ name }) => name);
  const known = new Set(live.map(({ namespace }) => safeNamespace(namespace)));
  return [
    ...live.filter(({ name }) => name === CATALOG).map(({ namespace }) => namespace),
    ...scope.namespaces.all.filter((namespace) => !known.has(safeNamespace(namespace))),
  ];
}
