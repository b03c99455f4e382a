import type { FullName, Id } from "../../wire/mod.ts";

/**
 * What an Object waited for.
 * - `delay`, `jitter`: its class's key of that name.
 * - `bucket`: its class's bucket had no credit.
 * - `priority`: other streams went first.
 * - `window`: the session's send window was full.
 * - `stream-credit`: the peer allowed no more streams.
 * - `flow-control`: the transport took no more of its stream.
 * - `shed`: its stream had been shed, and resumed with this Object.
 */
export type HoldCause =
  | "delay"
  | "jitter"
  | "bucket"
  | "priority"
  | "window"
  | "stream-credit"
  | "flow-control"
  | "shed";

/**
 * Why an Object was not sent. The Objects that follow on a stream which was ended early have the cause that ended it.
 * - `shed`, `reset`: the overflow policy of that name.
 * - `overflow`: `drop-tail` discarded it, or it was a datagram that could not wait.
 * - `loss`: its class's `loss`.
 * - `timeout`: a delivery timeout.
 * - `evicted`: it left the cache, or outlived MAX_CACHE_DURATION.
 * - `filtered`: the subscriber paused, or changed its filters.
 * - `stopped`: the subscriber sent STOP_SENDING.
 * - `unsendable`: it was a datagram too large for the path, or had Properties that its stream could not carry.
 * - `subscription-ended`, `session-ended`: it was still queued then.
 */
export type DropCause =
  | "shed"
  | "reset"
  | "overflow"
  | "loss"
  | "timeout"
  | "evicted"
  | "filtered"
  | "stopped"
  | "unsendable"
  | "subscription-ended"
  | "session-ended";

/** An Object on its way to one subscriber. A status Object counts too, as it does in ShapeStats. */
export interface ObservedObject {
  readonly kind: "subgroup" | "datagram" | "fetch";
  readonly track: FullName;
  /** Absent in the response to a FETCH. */
  readonly alias?: Id;
  readonly group: Id;
  /** Absent for an Object that was published as a datagram. */
  readonly subgroup?: Id;
  readonly object: Id;
  /** The name of the class in whose figures it counts. */
  readonly shapeClass: string;
  /** Its size, as ShapeStats counts it. */
  readonly bytes: number;
}

/** An Object that was sent late. */
export interface HeldObject extends ObservedObject {
  /** The milliseconds since it reached the relay, or since the subscriber asked for it if that was later. */
  readonly heldFor: number;
  /** What it waited for longest. */
  readonly cause: HoldCause;
}

/** An Object that was given up. */
export interface DroppedObject extends ObservedObject {
  readonly cause: DropCause;
}

/** Hears what the shaper does to one session's Objects. It is called while data is sent, so it must be quick and not throw. */
export interface DeliveryObserver {
  /** An Object that was held for a millisecond or more has been handed to the transport. */
  held(object: HeldObject): void;
  /** Called once for each Object that the session's ShapeStats count as dropped. */
  dropped(object: DroppedObject): void;
  /** The last call. It comes as the session closes, after the drops of what was still queued. */
  ended?(): void;
}
