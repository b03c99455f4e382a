import { Alarm } from "../../clock.ts";
import { askPast, type ResponseSink, type StreamEnd, type SubgroupSink } from "../../session/mod.ts";
import {
  add,
  Body,
  compare,
  earlier,
  type FetchItem,
  type FullName,
  type Id,
  later,
  type Location,
  MAX_ID,
  type MoqObject,
  type Range,
  Status,
  successor,
} from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
import { isKnown } from "../fetch/known.ts";
import { Patience } from "../fetch/patience.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";

/** How long the last Group's Subgroups stay open for the subscription's streams to take them up. */
const HANDOVER_MS = 500;

/** A track's Largest Object before its link failed, and as it is reported now. */
export interface Interruption {
  readonly known?: Location;
  readonly largest?: Location;
}

/**
 * What a track missed while its link was down, from the last Object that it has. Groups before the present
 * one are fetched only if a subscriber is to lose nothing, and then from the earliest of its `doubts`.
 */
export function missedRange(
  log: TrackLog,
  { known, largest, lossless, doubts }: Interruption & { lossless: boolean; doubts: readonly Location[] },
): Range | undefined {
  const breaks = [...log.brokenOff.flatMap(({ newest, loss }) => newest && !loss ? newest : []), ...doubts];
  const last = breaks.reduce<Location | undefined>((a, b) => a ? earlier(a, b) : b, log.newest ?? known);
  if (!largest || (last && compare(last, largest) >= 0)) return undefined;
  const start = { group: last?.group ?? 0, object: last?.object ?? 0 };
  return { start: lossless ? start : later(start, { group: largest.group, object: 0 }), end: largest };
}

/**
 * Fetches a range and feeds it to the track as the subscription would have, so that subscribers get it. What cannot
 * be had is fed in as lost.
 */
export class Backfill implements ResponseSink {
  /** Resolves when it is over, however it went. */
  readonly done: Promise<void>;
  readonly #upstream: UpstreamSubscription;
  readonly #range: Range;
  readonly #patience: Patience;
  readonly #alarm: Alarm;
  readonly #ingests = new Map<Id, SubgroupSink>();
  readonly #cancel: () => void;
  #finish?: () => void;
  /** The last Object, if nothing has been marked unknown since. */
  #last?: MoqObject;
  #group?: Id;
  /** The first Location that the response has not passed. */
  #next: Location;
  /** Whether the track had no Object before the outage, and none has come since. */
  #beforeTrack: boolean;
  /** The end of the last unknown range that came in that time. */
  #unknownThrough?: Location;

  /** @param plan `fetchTimeout` is how many milliseconds the other relay may be silent for. */
  constructor(upstream: UpstreamSubscription, plan: { track: FullName; range: Range; fetchTimeout: number }) {
    this.done = new Promise((resolve) => this.#finish = resolve);
    this.#upstream = upstream;
    this.#range = plan.range;
    this.#beforeTrack = !upstream.writer.log.newest &&
      compare(plan.range.start, { group: 0, object: 0 }) === 0;
    // The range begins with the last Object that came, unless it begins with a Group.
    this.#next = plan.range.start.object > 0 ? successor(plan.range.start) : plan.range.start;
    // The other relay may itself wait that long for its publisher before it sends what it holds.
    this.#patience = new Patience(2 * plan.fetchTimeout);
    this.#patience.begin(upstream.writer.log.clock.now());
    this.#alarm = new Alarm(upstream.writer.log.clock, () => this.end("reset"));
    this.busy(0);
    upstream.session!.meter.upstreamFetches++;
    const filter = { kind: "absolute", ...plan.range } as const;
    this.#cancel = askPast(upstream.session!, { track: plan.track, filter, descending: false }, this);
  }

  accepted(): void {}

  refused(): void {
    this.end("reset");
  }

  busy(received: number): undefined {
    this.#patience.heard(this.#upstream.writer.log.clock.now(), received);
    this.#alarm.clear();
    if (this.#finish) this.#alarm.set(this.#patience.deadline);
  }

  item(item: FetchItem): void {
    if (!this.#finish) return;
    if ("cause" in item && item.cause !== "absent") {
      this.#last = undefined;
      if (this.#beforeTrack) this.#unknownThrough = item;
      else this.#missing(item);
    } else if ("body" in item && this.#beforeTrack) {
      // Nobody vouches for the Groups before a track's first, so only the Group that it begins in can lack Objects.
      this.#beforeTrack = false;
      this.#next = { group: item.group, object: 0 };
      if (this.#unknownThrough) this.#missing(this.#unknownThrough);
    }
    if (!this.#beforeTrack) this.#next = later(this.#next, successor(earlier(item, this.#range.end)));
    if (!("body" in item)) return;
    const { group, subgroup, object, priority, body } = item;
    if (group !== this.#group) this.#endGroup();
    this.#group = group;
    // A datagram that comes this late is of no use.
    this.#last = subgroup === undefined ? undefined : item;
    if (subgroup === undefined) return;
    const header = {
      alias: 0,
      group,
      subgroup,
      priority,
      hasProperties: body.properties.length > 0,
      first: false,
      endsGroup: false,
    };
    if (!this.#ingests.has(subgroup)) this.#ingests.set(subgroup, this.#upstream.subgroup(header));
    this.#put(subgroup, object, body);
  }

  end(how: StreamEnd): void {
    const finish = this.#finish;
    this.#finish = undefined;
    if (!finish) return;
    this.#alarm.clear();
    this.#cancel();
    // If the link has failed again, the next Backfill takes up the rest.
    const unmended = how !== "complete" || (this.#beforeTrack && this.#unknownThrough);
    if (unmended && this.#upstream.session!.isOpen) this.#missing(this.#range.end);
    this.#upstream.session!.after(
      HANDOVER_MS,
      () => this.#ingests.forEach((ingest) => ingest.end("reset")),
    );
    finish();
  }

  /**
   * The other relay cannot bring the Locations from `#next` to `through`. Their Subgroups are not known, so the loss
   * is put down to a Subgroup ID that no publisher is likely to take up, in the first and the last of their Groups.
   */
  #missing(through: Location): void {
    const [start, end] = [this.#next, earlier(through, this.#range.end)];
    if (compare(start, end) > 0 || isKnown(this.#upstream.writer.log, { start, end })) return;
    for (const group of new Set([start.group, end.group])) {
      const flags = { hasProperties: false, first: false, endsGroup: false };
      const ingest = this.#upstream.subgroup({ alias: 0, group, subgroup: MAX_ID, ...flags });
      ingest.lost?.("what a link missed could not be fetched");
      ingest.end("reset");
    }
  }

  /** A fetch stream has no statuses, but one that moves on to another Group shows that the last has ended. */
  #endGroup(): void {
    const last = this.#last;
    if (last && last.object !== MAX_ID) {
      this.#put(last.subgroup!, add(last.object, 1), new Body({ status: Status.END_OF_GROUP }));
    }
    for (const ingest of this.#ingests.values()) ingest.end(last ? "cut" : "reset");
    this.#ingests.clear();
  }

  #put(subgroup: Id, object: Id, body: Body): void {
    const ingest = this.#ingests.get(subgroup)!;
    ingest.begin(object);
    ingest.object(object, body);
  }
}
