/** What the `tracks` benchmark and its clients agree on. */

/** The load. Each track is one Group. */
export const FEED = { tracks: 1000, objectsASecond: 10, objectSize: 32, seconds: 10 } as const;

/** What a reader got. */
export interface Tally {
  readonly objects: number;
  /** The median, in milliseconds. */
  readonly latency: number;
}
