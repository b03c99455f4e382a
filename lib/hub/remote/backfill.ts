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
} from "../../wire/mod.ts";
import type { TrackLog } from "../cache/track_log.ts";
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
 * one are fetched only if a subscriber is to lose nothing.
 */
export function missedRange(
  log: TrackLog,
  { known, largest, lossless }: Interruption & { readonly lossless: boolean },
): Range | undefined {
  const last = log.brokenOff.map(({ newest }) => newest ?? []).flat().reduce<Location | undefined>(
    (a, b) => a ? earlier(a, b) : b,
    log.newest,
  ) ?? known;
  if (!largest || (last && compare(last, largest) >= 0)) return undefined;
  const start = { group: last?.group ?? 0, object: last?.object ?? 0 };
  return { start: lossless ? start : later(start, { group: largest.group, object: 0 }), end: largest };
}

/** Fetches a range and feeds it to the track as the subscription would have, so that subscribers get it. */
export class Backfill implements ResponseSink {
  /** Resolves when it is over, however it went. */
  readonly done: Promise<void>;
  readonly #upstream: UpstreamSubscription;
  readonly #silence: number;
  readonly #alarm: Alarm;
  readonly #ingests = new Map<Id, SubgroupSink>();
  readonly #cancel: () => void;
  #finish?: () => void;
  /** The last Object, if nothing has been marked unknown since. */
  #last?: MoqObject;
  #group?: Id;

  /** @param plan `fetchTimeout` is how many milliseconds the other relay may be silent for. */
  constructor(upstream: UpstreamSubscription, plan: { track: FullName; range: Range; fetchTimeout: number }) {
    this.done = new Promise((resolve) => this.#finish = resolve);
    this.#upstream = upstream;
    // The other relay may itself wait that long for its publisher before it sends what it holds.
    this.#silence = 2 * plan.fetchTimeout;
    this.#alarm = new Alarm(upstream.writer.log.clock, () => this.end("reset"));
    this.busy();
    upstream.session!.meter.upstreamFetches++;
    const filter = { kind: "absolute", ...plan.range } as const;
    this.#cancel = askPast(upstream.session!, { track: plan.track, filter, descending: false }, this);
  }

  accepted(): void {}

  refused(): void {
    this.end("reset");
  }

  busy(): undefined {
    this.#alarm.clear();
    if (this.#finish) this.#alarm.set(this.#upstream.writer.log.clock.now() + this.#silence);
  }

  item(item: FetchItem): void {
    if (!this.#finish) return;
    if ("cause" in item && item.cause !== "absent") this.#last = undefined;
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

  end(_how: StreamEnd): void {
    const finish = this.#finish;
    this.#finish = undefined;
    if (!finish) return;
    this.#alarm.clear();
    this.#cancel();
    this.#upstream.session!.after(
      HANDOVER_MS,
      () => this.#ingests.forEach((ingest) => ingest.end("reset")),
    );
    finish();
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
