/** What a hub is doing, as plain data. Names are in the draft's safe form, and counts only ever rise. */

import { ShapeStats, type Tally } from "../shape/core.ts";
import type { PathFigures } from "../transport/connection.ts";
import { fromText, type Namespace, safe, safeNamespace, toText } from "../wire/mod.ts";
import type { Hub, TrackRun } from "./hub.ts";
import type { Peer } from "./peer.ts";
import type { Scope } from "./scope.ts";

/** The tracks that make a namespace a broadcast: the catalogs of MSF and of `hang`. */
const CATALOGS = ["catalog", "catalog.json"];

/** What became of the Objects of one shaping class that were meant for a session. */
export interface ClassView {
  /** The class's name in the profile. */
  readonly name: string;
  /** All of them: the sum of `delivered`, `dropped` and `queued`. */
  readonly offered: Tally;
  /** Handed to the transport. */
  readonly delivered: Tally;
  /** Given up. */
  readonly dropped: Tally;
  /** Still waiting. */
  readonly queued: Tally;
  /** How often a stream's backlog was dropped. */
  readonly sheds: number;
  /** How often a delivery timeout ended a stream. */
  readonly timeouts: number;
}

/** What QUIC has measured of the way to a session's client. */
export interface NetworkView {
  /** The smoothed round trip, in milliseconds. */
  readonly roundTrip: number;
  /** The packets that have been sent to the client. */
  readonly sentPackets: number;
  /** How many of those were lost. */
  readonly lostPackets: number;
}

/** One session, as `/api/sessions` shows it. Times are milliseconds. */
export interface SessionView {
  /** Unique in this process. */
  readonly id: number;
  /** What the client calls it, with `?label=`. */
  readonly label: string | null;
  /** Who it is, by its token's `sub` or by the `authorize` hook. */
  readonly subject: string | null;
  /** The client's IP address, or `in-process`. */
  readonly peer: string;
  /** `quic`, `webtransport`, `websocket`, or `memory` within the process. */
  readonly transport: string;
  /** The MoQT draft that was agreed. */
  readonly draft: number;
  /** What the client's SETUP says that it is. */
  readonly implementation: string | null;
  /** The URL's path. */
  readonly path: string;
  /** The name of its shaping profile. */
  readonly profile: string;
  /** The thread that serves it, from 0. */
  readonly thread: number;
  /** The time since it was let in. */
  readonly age: number;
  /** How many subscriptions it is being served. */
  readonly subscriptions: number;
  /** How long the oldest Object in its queues has waited. */
  readonly queueDelay: number;
  /** Null unless the quinn engine serves it, since no other transport tells. */
  readonly network: NetworkView | null;
  /** The Objects that have come from it. */
  readonly received: Tally;
  /** The Objects that have been sent to it. */
  readonly sent: Tally;
  /** The figures of each shaping class. */
  readonly classes: readonly ClassView[];
}

/** One track, as `/api/tracks` shows it. */
export interface TrackView {
  /** The URL path of the sessions that share it. */
  readonly path: string;
  /** In the draft's safe form: fields joined by `-`, and other bytes than letters, digits and `_` as `.` and hex. */
  readonly namespace: string;
  /** In the same form. */
  readonly name: string;
  /** How many publishers are heard. */
  readonly publishers: number;
  /** How many subscriptions it has. */
  readonly subscribers: number;
  /** The Largest Object as `GROUP:OBJECT`, since an ID may be too large for a JSON number. */
  readonly largest: string | null;
  /** The Objects that have come since the track started. */
  readonly received: Tally;
  /** What it takes of the cache. */
  readonly cacheBytes: number;
}

/** A namespace that a player could try. */
export interface BroadcastView {
  readonly path: string;
  readonly namespace: string;
  /** Its fields as text, or null if they are not UTF-8. */
  readonly fields: readonly string[] | null;
}

/** A session as it stands now. Once it has ended, what was still queued counts as dropped. */
export function viewSession(peer: Peer, thread = 0): SessionView {
  const { session, sendLoop, label, subject, since, subscriptions } = peer;
  const { id, connection, draft, received, clock } = session;
  const now = clock.now();
  const stats = new ShapeStats().add(sendLoop.scheduler.stats, { ended: !session.isOpen });
  const classes = [...stats].map(([name, row]) => ({ name, ...row }));
  const total = (unit: keyof Tally) => classes.reduce((sum, { delivered }) => sum + delivered[unit], 0);
  return {
    id,
    label: label ?? null,
    subject: subject ?? null,
    peer: connection.remoteHost,
    transport: connection.kind,
    draft,
    implementation: session.peer.implementation ?? null,
    path: session.target.path,
    profile: sendLoop.scheduler.profile.name,
    thread,
    age: Math.round(now - since),
    subscriptions: subscriptions.served,
    queueDelay: Math.round(subscriptions.values().reduce((most, each) => Math.max(most, each.delay(now)), 0)),
    network: connection.networkPath ? viewNetwork(connection.networkPath.read()) : null,
    received: { ...received },
    sent: { objects: total("objects"), bytes: total("bytes") },
    classes,
  };
}

function viewNetwork({ roundTrip, sentPackets, lostPackets }: PathFigures): NetworkView {
  return { roundTrip: Math.round(roundTrip * 1000) / 1000, sentPackets, lostPackets };
}

/** The tracks that have a publisher or something in the cache. */
export function viewTracks(hub: Hub): TrackView[] {
  return [...hub.scopes].flatMap(([path, scope]) =>
    [...scope.tracks.values()].filter(({ live, log }) => live || !log.isEmpty)
      .map((track) => viewTrack({ path, track, log: track.log }))
  );
}

/** A track as it stands now, with the figures of one incarnation. */
export function viewTrack({ path, track: { name, publishers, subscriberCount }, log }: TrackRun): TrackView {
  return {
    path,
    namespace: safeNamespace(name.namespace),
    name: safe(name.name),
    publishers: publishers.upstreams.heard.filter(({ isThread }) => !isThread).length,
    subscribers: subscriberCount,
    largest: log.largest ? `${log.largest.group}:${log.largest.object}` : null,
    received: { ...log.received },
    cacheBytes: log.cost,
  };
}

/** The tracks of a relay, from those of each of its threads. */
export function mergeTracks(threads: readonly (readonly TrackView[])[]): TrackView[] {
  const byTrack = Map.groupBy(threads.flat(), ({ path, namespace, name }) => `${namespace} ${name} ${path}`);
  return [...byTrack.values()].map((views) => {
    const sum = (field: "publishers" | "subscribers" | "cacheBytes") =>
      views.reduce((total, view) => total + view[field], 0);
    // A thread with no publisher has only a copy, which may be a part or of an earlier incarnation.
    const [fullest] = views.toSorted((a, b) =>
      Math.sign(b.publishers) - Math.sign(a.publishers) || b.received.objects - a.received.objects
    );
    return {
      ...fullest!,
      publishers: sum("publishers"),
      subscribers: sum("subscribers"),
      cacheBytes: sum("cacheBytes"),
    };
  });
}

/** The broadcasts of a relay, from those of each of its threads. */
export function mergeBroadcasts(threads: readonly (readonly BroadcastView[])[]): BroadcastView[] {
  return [...new Map(threads.flat().map((view) => [`${view.namespace} ${view.path}`, view])).values()];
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
  const catalogs = live.filter(({ name }) => CATALOGS.includes(name));
  return [
    ...new Map(catalogs.map(({ namespace }) => [safeNamespace(namespace), namespace])).values(),
    ...scope.namespaces.firstHand.filter((namespace) => !known.has(safeNamespace(namespace))),
  ];
}
