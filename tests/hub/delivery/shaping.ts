/** Profiles and traffic for the tests of the forwarding policies. */

import { DEFAULT_QUEUE, UNSHAPED } from "../../../lib/shape/mod.ts";
import { encodePairs, TrackProperties } from "../../../lib/wire/mod.ts";

/** Ten of these pass the bucket of {@linkcode narrow} in a second. */
export const KILOBYTE = "x".repeat(1000);

/** `from` up to, but not including, `to`. */
export const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

/** The Track Properties of a peer's options. */
export const withProperty = (type, value) => ({
  properties: new TrackProperties(encodePairs([{ type, value }])),
});

/** A class on the bucket `link`. */
export function shapeClass(name, { queue = {}, ...fields } = {}) {
  return {
    name,
    bucket: "link",
    rank: 0,
    weight: 1,
    delay: 0,
    ...fields,
    queue: { ...DEFAULT_QUEUE, ...queue },
  };
}

/** Peer options whose bucket passes one {@linkcode KILOBYTE} at once and then one every 100 ms. */
export function narrow(queue = {}, { bucket = {}, delay = 0, ...profile } = {}) {
  const buckets = [{ name: "link", rate: 10_040, burst: 1004, ...bucket }];
  return { profile: { ...UNSHAPED, buckets, classes: [shapeClass("all", { queue, delay })], ...profile } };
}

/** Peer options with no bucket. */
export function wide(queue = {}, delay = 0) {
  return { profile: { ...UNSHAPED, classes: [shapeClass("all", { bucket: undefined, queue, delay })] } };
}

/** Writes Objects in one piece, so that they reach the relay together. */
export function burst(stream, ids, payload = KILOBYTE) {
  return stream.write(Uint8Array.from(ids.flatMap((id) => [...stream.encode(id, payload)])));
}

/** Writes an Object every `ms`. */
export async function pace(rig, stream, ids, ms, payload = KILOBYTE) {
  for (const id of ids) {
    stream.object(id, payload);
    await rig.settle(ms);
  }
  return stream;
}

/** The hub's side of the peer that connected last. */
export const lastPeer = (rig) => [...rig.hub.peers].at(-1);

/** The figures of a class of the peer that connected last. */
export const statsOf = (rig, name = "all") => lastPeer(rig).sendLoop.scheduler.stats.of(name);

/** The IDs that a subscriber has of one Group. */
export const idsOf = (subscriber, group = 0) =>
  subscriber.streams.filter(({ header }) => header.group === group).flatMap(({ ids }) => ids);

/** How a stream that the relay gives up ends. */
export const cut = (rig) => rig.resets ? "reset" : "fin";

/** The code of a subscriber's PUBLISH_DONE. */
export const doneCode = (subscriber) => subscriber.last("PUBLISH_DONE")?.code;

/** An observer that keeps what it is told. */
export function recorder() {
  return {
    holds: [],
    drops: [],
    ends: 0,
    held(object) {
      this.holds.push(object);
    },
    dropped(object) {
      this.drops.push(object);
    },
    ended() {
      this.ends++;
    },
  };
}
