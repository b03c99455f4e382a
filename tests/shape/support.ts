/** Builders for the Scheduler's tests. */

import {
  type Demand,
  type ObjectMeta,
  parseProfile,
  Scheduler,
  type SchedulerOptions,
} from "../../lib/shape/mod.ts";

/** A Demand that a test may update, as its owner would. */
export type Stream = { -readonly [Key in keyof Demand]: Demand[Key] };

/** A Scheduler for a profile's text. */
export function schedulerOf(toml: string, options?: SchedulerOptions): Scheduler {
  return new Scheduler(parseProfile(toml), options);
}

/** An Object of `live/room`'s track `video`, but for `fields`. */
export function meta(fields: Partial<ObjectMeta> = {}): ObjectMeta {
  const track = { namespace: ["live", "room"], name: "video" };
  return { kind: "subgroup", track, alias: 1, group: 5, subgroup: 0, object: 6, priority: 128, ...fields };
}

/** A stream of a subscription of its own that demands 1000 bytes, in the class of that name or else the default. */
export function demanding(scheduler: Scheduler, name: string, fields: Partial<Demand> = {}): Stream {
  const stream = {
    requester: { priority: 128, descending: false },
    shapeClass: scheduler.profile.classes.find((each) => each.name === name) ?? scheduler.classify(meta()),
    bytes: 1000,
    since: 0,
    publisherPriority: 128,
    group: 0,
    subgroup: 0,
    ...fields,
  };
  scheduler.demand(stream);
  return stream;
}
