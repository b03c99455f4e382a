/** `--standby`: under certain prefixes one session at a time serves all the tracks of a namespace. */

import type { Clock } from "../../clock.ts";
import { Session } from "../../session/mod.ts";
import { hasPrefix, type Namespace, safeNamespace } from "../../wire/mod.ts";
import type { Listing, RemoteRelay } from "../remote/network.ts";
import { type RemotePublishers, seniority } from "../remote/remote_publishers.ts";
import { QUIET_MS, QuietWatch } from "./quiet_watch.ts";

/** What is added to the rank of a publisher that has been found quiet, to put it behind all that have not. */
const DEMOTED = 2 ** 52;

/** One upstream subscription's place in its namespace's election. */
export interface Seat {
  /** Whether its publisher is the one that serves the namespace. */
  readonly serves: boolean;
  /** Whether its publisher has been found quiet while another was sending, and has sent nothing since. */
  readonly quiet: boolean;
  /** Whether its publisher has sent anything new on any track of the namespace. */
  readonly hasSent: boolean;
  /** Its publisher has sent an Object while it does not serve. */
  challenge(): void;
  leave(): void;
}

/** An upstream subscription, as an election sees it. */
export interface Member {
  /** When its publisher last sent data. */
  sentAt(): number;
  /** Another publisher now serves the namespace. */
  review(): void;
}

/** A local session, or another relay. */
type Identity = Session | RemoteRelay;

/** A publisher that has been asked for a track of the namespace, or has sent PUBLISH for one. */
interface Candidate {
  readonly identity: Identity;
  /** The lowest serves. */
  rank: number;
  /** When it was first asked, from which on its silence counts. */
  readonly since: number;
  readonly members: Set<Member>;
  /** When a subscription that has left last brought data. */
  sentAt: number;
  quiet?: boolean;
}

/** Who serves one namespace: the most senior candidate that has not been found quiet. */
class Election {
  readonly candidates = new Map<Identity, Candidate>();
  /** The ranks of those who have been passed over, which outlast their subscriptions. */
  readonly demoted = new WeakMap<Identity, number>();
  /** Since when those who have never sent have been waited for, so that asking them again gives them no more time. */
  readonly awaited = new WeakMap<Identity, number>();
  readonly watch: QuietWatch;
  serving?: Candidate;

  constructor(clock: Clock) {
    this.watch = new QuietWatch(clock, {
      lastSent: () => activeAt(this.serving!),
      quiet: () => {
        if (this.isOutlived(this.serving!)) this.demote(activeAt(this.serving!));
      },
    });
  }

  elect(): void {
    const [first] = this.#ranked();
    if (first === this.serving) return;
    const affected = [...this.serving?.members ?? [], ...first?.members ?? []];
    this.serving = first;
    this.watch.clear();
    for (const member of affected) member.review();
  }

  /** Whether another candidate has sent since this one was last active. */
  isOutlived(candidate: Candidate): boolean {
    const since = activeAt(candidate);
    return this.candidates.values().some((other) => lastSent(other) > since);
  }

  #ranked(): Candidate[] {
    return [...this.candidates.values()].sort((a, b) => a.rank - b.rank);
  }

  /** Ranks those who have not been active after this time behind all others, and elects anew. */
  demote(time: number): void {
    for (const candidate of this.#ranked().filter((each) => activeAt(each) <= time)) {
      candidate.quiet = true;
      this.demoted.set(candidate.identity, candidate.rank = DEMOTED + seniority());
    }
    this.elect();
  }
}

function lastSent({ members, sentAt }: Candidate): number {
  return members.values().reduce((latest, member) => Math.max(latest, member.sentAt()), sentAt);
}

function activeAt(candidate: Candidate): number {
  return Math.max(candidate.since, lastSent(candidate));
}

/** The elections of one scope. */
export class Standby {
  readonly #remote: RemotePublishers;
  readonly #elections = new Map<string, Election>();
  readonly #listings = new WeakMap<Identity, Set<Listing>>();

  constructor(remote: RemotePublishers) {
    this.#remote = remote;
  }

  /** Notes since when a local session has offered a namespace or a track, until the function that is returned is called. */
  register(session: Session, listing: Listing): () => void {
    if (this.#remote.resources.standby.length === 0) return () => {};
    const listings = this.#listings.get(session) ?? new Set();
    this.#listings.set(session, listings.add(listing));
    return () => listings.delete(listing);
  }

  /** Of the sessions that have announced a namespace, those that may be asked for its past. */
  serving(namespace: Namespace, announcers: Session[]): Session[] {
    if (!this.#covers(namespace)) return announcers;
    const identity = this.#elections.get(safeNamespace(namespace))?.serving?.identity;
    if (identity) return announcers.filter((session) => session === identity);
    return announcers.toSorted((a, b) => this.#rank(a, namespace) - this.#rank(b, namespace)).slice(0, 1);
  }

  /** Gives a subscription a seat, unless its namespace has no standby. `seated` runs before any member is told. */
  enter(namespace: Namespace, identity: Identity, member: Member & { seated(seat: Seat): void }): void {
    if (!this.#covers(namespace)) return;
    const { clock } = this.#remote.resources;
    const key = safeNamespace(namespace);
    const election = this.#elections.get(key) ?? new Election(clock);
    const candidate = election.candidates.get(identity) ?? {
      identity,
      rank: Math.max(this.#rank(identity, namespace), election.demoted.get(identity) ?? 0),
      since: election.awaited.get(identity) ?? clock.now(),
      members: new Set(),
      sentAt: -Infinity,
    };
    const { serving } = election;
    if (
      serving && serving !== candidate && serving.rank > DEMOTED && clock.now() - lastSent(serving) < QUIET_MS
    ) {
      // It has come back and serves again, so a newcomer waits behind it.
      serving.rank = Math.min(candidate.rank, seniority()) - 1;
      election.demoted.delete(serving.identity);
    }
    this.#elections.set(key, election);
    election.candidates.set(identity, candidate);
    candidate.members.add(member);
    member.seated({
      get serves() {
        return election.serving === candidate;
      },
      get quiet() {
        return !!candidate.quiet;
      },
      get hasSent() {
        return lastSent(candidate) > -Infinity;
      },
      challenge() {
        candidate.quiet = false;
        election.watch.challenge();
      },
      leave: () => {
        candidate.sentAt = Math.max(candidate.sentAt, member.sentAt());
        if (!candidate.members.delete(member) || candidate.members.size > 0) return;
        // Were it asked again, it would otherwise be given another second at its old rank.
        if (clock.now() - activeAt(candidate) >= QUIET_MS && election.isOutlived(candidate)) {
          election.demoted.set(identity, DEMOTED + seniority());
        }
        election.candidates.delete(identity);
        if (candidate.sentAt === -Infinity && election.serving !== candidate) {
          election.awaited.set(identity, candidate.since);
        } else election.awaited.delete(identity);
        if (election.candidates.size === 0) this.#elections.delete(key);
        election.demote(candidate.sentAt - QUIET_MS);
      },
    });
    if (candidate.members.size === 1) election.elect();
  }

  #covers(namespace: Namespace): boolean {
    return this.#remote.resources.standby.some((prefix) => hasPrefix(namespace, prefix));
  }

  /** The upstream relay lists nothing, and so ranks behind all that are here already. */
  #rank(identity: Identity, namespace: Namespace): number {
    const listings = identity instanceof Session
      ? [...this.#listings.get(identity) ?? []]
      : this.#remote.listingsOf(identity, namespace);
    const covers = (listing: Listing) =>
      hasPrefix(namespace, listing.namespace) &&
      (listing.name === undefined || listing.namespace.length === namespace.length);
    const earliest = listings.filter(covers).reduce((least, { since }) => Math.min(least, since), Infinity);
    return earliest < Infinity ? earliest : seniority();
  }
}
