/** Comparing and copying Objects between two logs of a track, for when a publisher moves from one to the other. */

import {
  add,
  FIRST,
  type Id,
  MAX_ID,
  type MoqObject,
  predecessor,
  subtract,
  successor,
} from "../../wire/mod.ts";
import { CachedObject, type Claim } from "./cached_object.ts";
import { difference, Malformed } from "./malformed.ts";
import type { SubgroupLog } from "./subgroup_log.ts";
import type { TrackLog } from "./track_log.ts";

/** No more Objects than this are compared or copied, since that is done within one turn. */
const MAX_OBJECTS = 4000;

/** The Object that another publisher has put at this one's Location, if the two are the same. */
export function twinOf(log: TrackLog, object: MoqObject & Claim): CachedObject | undefined {
  const held = log.covering(object);
  if (!(held instanceof CachedObject) || !held.exists || held.publisher === object.publisher) {
    return undefined;
  }
  return difference(held, object) ? undefined : held;
}

/** Whether two logs are of one incarnation, going by the Locations that both know. Absent if they share none. */
export function agree(own: TrackLog, other: TrackLog): boolean | undefined {
  let verdict: boolean | undefined;
  for (const object of objectsIn(own).take(MAX_OBJECTS)) {
    const held = other.covering(object);
    if (!held) continue;
    if (!held.exists || difference(held, object)) return false;
    verdict = true;
  }
  return verdict;
}

/** What to copy. */
export interface Selection extends Claim {
  /** The first Group. */
  readonly from: Id;
}

/**
 * Copies a publisher's Objects as if its streams were bringing them now. The Subgroups stay open until the function
 * that is returned is called, so that the publisher's real streams can take them up first. What is too much to
 * copy is reported as lost.
 */
export function copyObjects(source: TrackLog, target: TrackLog, { from, publisher }: Selection): () => void {
  let room = MAX_OBJECTS;
  const older = source.subgroupsFrom(from);
  const newest = older.splice(older.findLastIndex(({ objects }) => (room -= objects || 1) <= 0) + 1);
  // The Subgroup that fills the room is copied too.
  newest.unshift(...older.splice(-1));
  reportLoss(target, [
    ...older.filter(({ newest }) => newest && newest.publisher === publisher && !target.covering(newest)),
    ...newest.filter((log) => losesBeginning(log, target)),
  ]);
  const closers = newest.map((original) => {
    const log = target.open(original);
    const stream = { position: MAX_ID, midObject: false };
    let end = original.end ?? "reset";
    let previous: Id | undefined;
    log.open(stream);
    try {
      for (const object of objectsOf(original)) {
        if (object.publisher !== publisher) {
          end = "reset";
          continue;
        }
        if (previous !== undefined && !object.follows(previous)) previous = undefined;
        const entry = target.add({ ...object, previous }, log);
        previous = object.object;
        if (!entry) continue;
        target.advance(entry);
        target.notifier.changed(log, entry);
      }
    } catch (error) {
      // The publisher's next Object in this Subgroup meets the same contradiction, which is settled then.
      if (!(error instanceof Malformed)) throw error;
      end = "reset";
    }
    return () => {
      log.close(stream, end, target.clock.now());
      target.closed(log);
      target.notifier.changed(log);
    };
  });
  return () => closers.forEach((close) => close());
}

/** Whether a Subgroup is too long to be copied whole, and the target has not got as far as the copy begins. */
function losesBeginning(log: SubgroupLog, target: TrackLog): boolean {
  const first = log.from(firstCopied(log));
  return !!first && first !== log.from(0) && !target.covering(first) && !target.covering(predecessor(first));
}

/**
 * Tells the target's readers that it lacks Objects of these Subgroups, in the first and the last of their Groups. The
 * loss is put down to a Subgroup ID that no publisher is likely to take up, so that the real streams can go on.
 */
function reportLoss(target: TrackLog, lost: SubgroupLog[]): void {
  if (lost.length === 0) return;
  for (const { group, priority } of new Set([lost[0]!, lost.at(-1)!])) {
    const log = target.open({ group, subgroup: MAX_ID, priority, hasProperties: false });
    log.loss = "a publisher that took over had sent more than could be carried over";
    target.closed(log);
    target.notifier.changed(log);
  }
}

/** The Objects proper of a track's log, whether streams or datagrams brought them. */
function* objectsIn(log: TrackLog): Generator<CachedObject> {
  for (let at = log.knownFrom(FIRST); at; at = log.knownFrom(successor(at))) {
    const item = log.covering(at);
    if (item instanceof CachedObject && item.exists) yield item;
  }
}

/** A Subgroup's Objects, or the newest of a very long one. */
function* objectsOf(log: SubgroupLog): Generator<CachedObject> {
  for (let object = log.from(firstCopied(log)); object; object = log.from(add(object.object, 1))) {
    yield object;
  }
}

/** The lowest Object ID that is copied of a Subgroup. */
function firstCopied(log: SubgroupLog): Id {
  const newest = log.newest?.object ?? 0;
  return log.objects > MAX_OBJECTS && newest > MAX_OBJECTS ? subtract(newest, MAX_OBJECTS) : 0;
}
