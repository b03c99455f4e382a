import type { Session } from "../../session/mod.ts";
import { sharedOwner, Turns } from "../../turns.ts";
import { add, type Id, type Location } from "../../wire/mod.ts";
import type { Arrival } from "../cache/cached_object.ts";
import type { Malformed } from "../cache/malformed.ts";
import { type Store, TrackLog } from "../cache/track_log.ts";
import { agree, twinOf } from "../cache/transfer.ts";
import type { LogWriter } from "../ingest/log_writer.ts";
import type { Role, UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import type { UpstreamSubscriptions } from "../ingest/upstream_subscriptions.ts";
import type { RemoteRelay } from "../remote/network.ts";
import { QUIET_MS, QuietWatch } from "./quiet_watch.ts";
import { hasRestarted } from "./restart.ts";
import type { Seat } from "./standby.ts";
import { isAhead, isNews, isPast, lastSent, type Standing } from "./standing.ts";

/** How long viewers may go without data while a standby that has taken over in mid-Group has yet to begin the next. */
const NEXT_GROUP_MS = 1800;

/** Carries out what an arbiter decides. */
export interface ArbiterListener {
  /** The track's IDs have gone back, so it needs a new incarnation. Those who are heard go on into it. */
  restart(): void;
  /** A publisher that was not heard now is. */
  tookOver(upstream: UpstreamSubscription): void;
  /** A publisher that was on probation is now heard beside the others. */
  joined(upstream: UpstreamSubscription): void;
  /** A publisher that was heard no longer is. */
  changed(): void;
  warn(upstream: UpstreamSubscription, problem: string): void;
}

/**
 * Decides which of a track's publishers are heard. They are merged where they can be. A publisher that cannot be
 * writes to a log of its own, from which it takes over without loss when the others go or fall quiet.
 */
export class Arbiter {
  readonly #upstreams: UpstreamSubscriptions;
  readonly #store: Store;
  readonly #listener: ArbiterListener;
  readonly #standings = new Map<UpstreamSubscription, Standing>();
  /** How far each publisher had got when it was replaced. If it is asked again and says the same, it is still quiet. */
  readonly #replacedAt = new WeakMap<Session | RemoteRelay, Location>();
  readonly #watch: QuietWatch;
  #established = 0;
  /** When a publisher that is no longer heard last sent. */
  #formerSentAt = -Infinity;
  /** The same, of those that were at the track's highest Group. Only they excuse another for being behind. */
  #formerLeaderSentAt = -Infinity;

  constructor(upstreams: UpstreamSubscriptions, store: Store, listener: ArbiterListener) {
    this.#upstreams = upstreams;
    this.#store = store;
    this.#listener = listener;
    this.#watch = new QuietWatch(store.clock, {
      lastSent: () => lastSent(upstreams.heard),
      quiet: () => {
        const since = lastSent(upstreams.heard);
        const successor = this.#successors.find(({ role, writer }) =>
          role === "probation" || writer.sentAt >= since
        );
        if (successor) this.#takeOver(successor);
      },
    });
  }

  /** Gives the subscription its seat in a standby election. */
  seat(upstream: UpstreamSubscription, seat: Seat): void {
    this.#standingOf(upstream).seat = seat;
  }

  isSeated(upstream: UpstreamSubscription): boolean {
    return !!this.#standingOf(upstream).seat;
  }

  /** Whether the subscription's publisher has sent an Object, and if so when it last sent data. */
  sentAt(upstream: UpstreamSubscription): number {
    return this.#standingOf(upstream).lastGroup !== undefined ? upstream.writer.sentAt : -Infinity;
  }

  /** Whether the subscription's publisher has been silent for long enough that it may be dead. */
  isQuiet({ writer }: UpstreamSubscription): boolean {
    return this.#store.clock.now() - writer.sentAt >= QUIET_MS;
  }

  /** The subscription has been established with this Largest Object. Returns false if it has been set aside. */
  admit(upstream: UpstreamSubscription, largest: Location | undefined): boolean {
    const standing = this.#standingOf(upstream);
    standing.order = this.#established++;
    if (upstream.relay) standing.replaysUntil = this.#store.clock.now() + QUIET_MS;
    const replacedAt = this.#replacedAtOf(upstream);
    const stillQuiet = largest && replacedAt && isPast(largest, replacedAt) && this.#upstreams.live();
    const { heard } = this.#upstreams;
    const isRival = upstream.relay && heard.length > 0 &&
      heard.every(({ relay }) => relay !== upstream.relay);
    const isUnproven = standing.seat ? upstream.relay && !standing.seat.serves : isRival;
    // Another thread holds a request until its standby takes over there, which vouches for the standby.
    const isVouched = standing.seat && upstream.isThread &&
      this.#store.clock.now() - upstream.askedAt >= QUIET_MS;
    if (isVouched) standing.lastGroup = largest?.group;
    else if (isUnproven && !stillQuiet) standing.doubted = largest;
    if (this.#mayServe(upstream) && !stillQuiet && !standing.doubted) return true;
    this.#setAside(upstream, stillQuiet ? "replaced" : "aside");
    return false;
  }

  /** The subscription has ended or been cancelled. */
  forget(upstream: UpstreamSubscription): void {
    const seat = this.#standings.get(upstream)?.seat;
    if (upstream.role === "heard") this.#noteDeparture(upstream.writer);
    else if (upstream.isEstablished) discard(upstream.writer.log);
    if (this.#upstreams.size < 2) this.#watch.clear();
    seat?.leave();
    this.#standings.delete(upstream);
  }

  /** Publishers have come or gone, or a standby election has been decided. */
  review(): void {
    const barred = this.#upstreams.heard.filter((upstream) => !this.#mayServe(upstream));
    for (const upstream of barred) this.#setAside(upstream);
    const [successor] = this.#upstreams.live() ? [] : this.#successors;
    if (successor) this.#takeOver(successor);
    else if (barred.length > 0) this.#listener.changed();
    // Largest Object was the claim of a publisher that has gone, and those that are left are nowhere near it.
    const { heard } = this.#upstreams;
    const head = this.#head;
    const farBehind = (upstream: UpstreamSubscription) =>
      upstream.writer.largest && hasRestarted(upstream.writer.group, head) &&
      !this.#standingOf(upstream).redundant;
    if (heard.length > 0 && heard.every(farBehind)) this.#listener.restart();
  }

  /** The track has neither publishers nor subscribers, so one that was replaced, and may only be idle, serves again. */
  reinstate(): void {
    const upstream = this.#upstreams.established.find((each) =>
      each.role === "replaced" && this.#mayServe(each)
    );
    if (upstream) this.#takeOver(upstream);
  }

  /** A publisher's Object is about to be stored. */
  arrived(upstream: UpstreamSubscription, arrival: Arrival): void {
    const standing = this.#standingOf(upstream);
    if (upstream.role === "replaced") {
      // Another relay sends a new subscription the open Subgroups of a publisher that may be dead.
      const replacedAt = upstream.relay && this.#replacedAtOf(upstream);
      if (replacedAt && !isNews(arrival, replacedAt, standing)) return;
      upstream.role = "aside";
      standing.aliveFrom = arrival.group;
    }
    if (standing.doubted) {
      if (!isNews(arrival, standing.doubted, standing)) return;
      standing.doubted = undefined;
      standing.aliveFrom = arrival.group;
      if (this.#mayServe(upstream)) {
        upstream.role = "probation";
        if (upstream.writer.group >= this.#head) this.#endProbation(upstream);
      }
    }
    const { writer, role } = upstream;
    const isFirst = this.#noteArrival(upstream, arrival);
    if (
      this.#upstreams.size === 1 && role === "heard" && writer.group >= this.#head &&
      writer.group >= writer.floor
    ) return;
    if (role === "aside") {
      return this.#mayServe(upstream) ? this.#watch.challenge() : standing.seat!.challenge();
    }
    if (!standing.redundant) this.#lookForTwin(standing, arrival);
    if (role === "probation") return standing.redundant ? this.#endProbation(upstream) : this.#watch.insist();
    if (writer.group < writer.floor) this.#awaitNextGroup(upstream);
    else if (writer.group < this.#head) {
      const ahead = this.#upstreams.heard.filter((other) => other.writer.group > writer.group);
      this.#judgeLag(upstream, ahead, isFirst);
    } else if (isFirst && this.#isUnverifiable(writer, arrival)) {
      const ahead = this.#upstreams.heard.filter((other) => isAhead(other.writer, writer));
      this.#judgeLag(upstream, ahead, isFirst);
    } else this.#endProbations(standing.order);
  }

  /** A publisher has contradicted another. The one that is sending wins, or the earlier. */
  contradicted(upstream: UpstreamSubscription, { message, against }: Malformed): void {
    const standing = this.#standingOf(upstream);
    const rivals = this.#upstreams.heard.filter(({ writer }) => writer.publisher === against!.publisher);
    const isEarlier = (rival: UpstreamSubscription) => this.#standingOf(rival).order < standing.order;
    standing.redundant = false;
    if (rivals.some(isEarlier) && !this.#areQuiet(rivals)) {
      this.#warn(upstream, `contradicts an earlier publisher, and is set aside: ${message}`);
      this.#setAside(upstream);
      this.#watch.insist();
      this.#listener.changed();
    } else this.#replace(rivals, upstream);
  }

  close(): void {
    this.#watch.clear();
  }

  /** The track's highest Group. */
  get #head(): Id {
    return this.#upstreams.log.largest?.group ?? -1;
  }

  /** The publishers that could take over, in the order in which they came. */
  get #successors(): UpstreamSubscription[] {
    return this.#upstreams.established.filter((upstream) =>
      (upstream.role === "aside" || upstream.role === "probation") && this.#mayServe(upstream)
    );
  }

  #standingOf(upstream: UpstreamSubscription): Standing {
    let standing = this.#standings.get(upstream);
    if (!standing) this.#standings.set(upstream, standing = { order: Infinity, lastAt: -Infinity });
    return standing;
  }

  #replacedAtOf({ relay, session }: UpstreamSubscription): Location | undefined {
    const identity = relay ?? session;
    return identity && this.#replacedAt.get(identity);
  }

  #mayServe(upstream: UpstreamSubscription): boolean {
    return this.#standingOf(upstream).seat?.serves ?? true;
  }

  #areQuiet(upstreams: UpstreamSubscription[], orSince = -Infinity): boolean {
    return this.#store.clock.now() - Math.max(lastSent(upstreams), orSince) >= QUIET_MS;
  }

  /**
   * Returns whether the Object may be a publisher's first. Another relay does not say when its publisher changes, so after
   * a silence or a leap in Group IDs it counts as a newcomer.
   */
  #noteArrival(upstream: UpstreamSubscription, { group, at }: Arrival): boolean {
    const standing = this.#standingOf(upstream);
    const { lastGroup, lastAt } = standing;
    standing.lastGroup = group;
    standing.lastAt = at;
    if (lastGroup === undefined) return true;
    if (!upstream.relay || (at - lastAt < QUIET_MS && !hasRestarted(lastGroup, group))) return false;
    standing.order = this.#established++;
    return true;
  }

  /** A publisher that was heard has gone, or has been set aside. */
  #noteDeparture({ sentAt, group }: LogWriter): void {
    this.#formerSentAt = Math.max(this.#formerSentAt, sentAt);
    if (group >= this.#head) this.#formerLeaderSentAt = Math.max(this.#formerLeaderSentAt, sentAt);
  }

  #lookForTwin(standing: Standing, arrival: Arrival): void {
    const twin = twinOf(this.#upstreams.log, arrival);
    if (!twin) return;
    standing.redundant = true;
    for (const other of this.#upstreams.established) {
      if (other.writer.publisher === twin.publisher) this.#standingOf(other).redundant = true;
    }
  }

  /** Whether the track has passed the writer's Object, but does not hold what others sent there to compare it with. */
  #isUnverifiable(writer: LogWriter, location: Location): boolean {
    const { log } = this.#upstreams;
    return isAhead(log, writer) && !log.covering(location);
  }

  /** A publisher that is heard is behind the track, and behind the publishers `ahead`: it lags, or has started over. */
  #judgeLag(upstream: UpstreamSubscription, ahead: UpstreamSubscription[], isFirst: boolean): void {
    const { group } = upstream.writer;
    const { redundant } = this.#standingOf(upstream);
    const unproven = isFirst && !redundant;
    if (this.#areQuiet(ahead, this.#formerLeaderSentAt) || (unproven && ahead.length === 0)) {
      this.#replace(ahead, upstream);
    } else if (unproven) {
      this.#setAside(upstream, "probation");
      this.#watch.insist();
      this.#listener.changed();
    } else if (!redundant && hasRestarted(group, this.#head) && ahead.length > 0) {
      this.#warn(
        upstream,
        "sends other Groups than a second publisher, so subscribers get both: see --standby",
      );
    }
  }

  /** A publisher that is heard is alive. Those on probation that came before it were judged against others, and wait. */
  #endProbations(order: number): void {
    for (const other of this.#upstreams.established.filter(({ role }) => role === "probation")) {
      if (order < this.#standingOf(other).order) this.#endProbation(other);
      else other.role = "aside";
    }
  }

  /** Those who are heard have shown that they are alive, so the newcomer replaces nobody. */
  #endProbation(upstream: UpstreamSubscription): void {
    if (agree(upstream.writer.log, this.#upstreams.log) === false) {
      upstream.role = "aside";
      this.#warn(upstream, "contradicts an earlier publisher, and is set aside");
    } else {
      this.#hear(upstream, 0);
      this.#listener.joined(upstream);
    }
  }

  /** The winner is heard already. What the track holds is the losers', so it starts over. */
  #replace(losers: UpstreamSubscription[], winner: UpstreamSubscription): void {
    for (const loser of losers) this.#dismiss(loser);
    for (const other of this.#upstreams.heard) {
      if (other === winner || !other.writer.largest) continue;
      this.#setAside(other);
      this.#standingOf(other).doubted = other.writer.largest;
    }
    this.#listener.restart();
    if (losers.length > 0) this.#listener.tookOver(winner);
    this.#listener.changed();
  }

  #takeOver(upstream: UpstreamSubscription): void {
    const { writer } = upstream;
    const [own, head] = [writer.log, this.#head];
    const silentSince = Math.max(lastSent(this.#upstreams.heard), this.#formerSentAt);
    // What a publisher sent before it fell quiet is not news. If the publisher is alive, that can still be fetched.
    const { seat, doubted } = this.#standingOf(upstream);
    const agrees = agree(own, this.#upstreams.log);
    const fellSilent = seat?.quiet ??
      (silentSince - writer.sentAt >= QUIET_MS || (!agrees && this.isQuiet(upstream)));
    const mayBeDead = doubted && !agrees && !seat?.hasSent;
    const wasQuiet = upstream.role === "replaced" || (fellSilent && !!writer.largest) || mayBeDead;
    const subgroups = own.subgroupsFrom(0).filter(({ isEmpty }) => !isEmpty);
    // A standby's older Groups were never meant to be heard, so only its present one has to lie above the track's.
    const lowest = this.isSeated(upstream) ? writer.group : subgroups[0]?.group ?? writer.group;
    const goesBack = writer.largest && (this.isSeated(upstream) ? lowest < head : lowest <= head);
    for (const loser of this.#upstreams.heard) this.#dismiss(loser);
    if (this.#upstreams.log.final || wasQuiet || (goesBack && !agrees)) {
      this.#listener.restart();
      this.#hear(upstream, wasQuiet ? Infinity : 0);
    } else if (agrees || own.isEmpty) {
      if (!agrees) this.#upstreams.log.handedOverAt = add(head, 1);
      this.#hear(upstream, head);
    } else {
      // It begins with the Group that it was in when the track fell silent, or the first whole one above the track's.
      const missed = subgroups.filter(({ group, newest }) =>
        group === writer.group || newest!.storedAt > silentSince
      );
      writer.floor = missed.find((log) => log.group > head && log.from(0)!.first)?.group ??
        add(writer.group, 1);
      this.#upstreams.log.handedOverAt = writer.floor;
      this.#hear(upstream, writer.floor);
    }
    this.#listener.tookOver(upstream);
    this.#listener.changed();
  }

  /** A publisher has taken over in mid-Group. If that Group goes on too long, subscribers are not left waiting. */
  #awaitNextGroup({ writer }: UpstreamSubscription): void {
    if (this.#store.clock.now() - this.#formerSentAt < NEXT_GROUP_MS) return;
    this.#upstreams.log.handedOverAt = writer.group;
    writer.floor = 0;
    if (writer.group <= this.#head) this.#listener.restart();
  }

  #hear(upstream: UpstreamSubscription, from: Id): void {
    const own = upstream.writer.log;
    upstream.role = "heard";
    const standing = this.#standingOf(upstream);
    const { aliveFrom = 0 } = standing;
    standing.doubted = standing.aliveFrom = undefined;
    upstream.moveTo(this.#upstreams.log, from > aliveFrom ? from : aliveFrom);
    this.#upstreams.log.shared = true;
    discard(own);
  }

  #dismiss(upstream: UpstreamSubscription): void {
    const { relay, session, writer } = upstream;
    const identity = relay ?? session;
    if (identity && writer.largest) this.#replacedAt.set(identity, writer.largest);
    this.#setAside(upstream, "replaced");
  }

  #setAside(upstream: UpstreamSubscription, role: Role = "aside"): void {
    const { writer, session } = upstream;
    const own = new TrackLog(this.#store);
    own.live = true;
    if (upstream.role === "heard" && role !== "probation") this.#noteDeparture(writer);
    this.#upstreams.log.provenance.delete(session);
    upstream.role = role;
    writer.floor = 0;
    upstream.moveTo(own, writer.group);
  }

  #warn(upstream: UpstreamSubscription, problem: string): void {
    const standing = this.#standingOf(upstream);
    if (!standing.warned) this.#listener.warn(upstream, problem);
    standing.warned = true;
  }
}

function discard(log: TrackLog): void {
  log.live = false;
  Turns.of(log.clock).run(sharedOwner(), log.clear());
}
