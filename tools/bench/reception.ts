/** What a viewer got of a paced track. */

import { objectSize, type Pace } from "./load.ts";

/** When an Object was written and when it arrived, on this process's clock, and the bytes of its payload. */
export type Arrival = readonly [written: number, arrived: number, bytes: number];

/** When a track was published, on this process's clock. */
export interface Span {
  readonly began: number;
  readonly ended: number;
}

/** What counts of one track's arrivals. */
export interface Reception {
  /** The latencies of the last third, by when any backlog has had time to build up. */
  readonly latencies: number[];
  /** The payload that arrived while the track was being published. */
  readonly bits: number;
  /** The share of the Objects that arrived, however late. */
  readonly share: number;
}

/** The latencies of these arrivals. */
export function latencies(arrivals: readonly Arrival[]): number[] {
  return arrivals.map(([written, arrived]) => arrived - written);
}

/**
 * Counts each Object that arrived whole, once. A stream that is reset may have brought whole Objects, which count,
 * and a part of one more, which took room on the link and is worth nothing.
 */
export function receptionOf(arrivals: readonly Arrival[], pace: Pace, { began, ended }: Span): Reception {
  const size = objectSize(pace);
  const copies = Map.groupBy(arrivals.filter(([, , bytes]) => bytes === size), ([written]) => written);
  const counted = [...copies.values()].map(([first]) => first!);
  const live = counted.filter(([, arrived]) => arrived <= ended);
  return {
    latencies: latencies(live.filter(([, arrived]) => arrived > ended - (ended - began) / 3)),
    bits: live.length * size * 8,
    share: counted.length / (pace.objectsASecond * pace.seconds),
  };
}
