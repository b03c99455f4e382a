/**
 * Sluice as a library: start a relay, connect to one, or build a Scheduler.
 * @module
 */

export type { Address } from "./address.ts";
export {
  type Client,
  connect,
  type ConnectOptions,
  DeliveryError,
  type FetchOptions,
  type FetchReader,
  type Gap,
  type MissingRange,
  type NamespaceEvent,
  type NamespaceText,
  type PublishOptions,
  type ReceivedObject,
  type SubscribeOptions,
  type TrackOptions,
  type TrackReader,
  type TrackWriter,
  type WriteOptions,
} from "./client/mod.ts";
export type { CacheBounds } from "./hub/mod.ts";
export type { GivenLimits as Limits } from "./limits.ts";
export {
  type DrainOptions,
  type Relay,
  type RelayChanges,
  type RelayOptions,
  startRelay,
} from "./relay/mod.ts";
export type { TrackEnd } from "./session/mod.ts";
export {
  type BucketSpec,
  type ClassStats,
  type Demand,
  type Gate,
  type Matcher,
  type ObjectMeta,
  parseProfile,
  ProfileError,
  type ProfileSource,
  type QueuePolicy,
  type RateStep,
  type Requester,
  Scheduler,
  type SchedulerOptions,
  type ShapeClass,
  type ShapeProfile,
  type ShapeReport,
  type ShapeStats,
  type Tally,
  type Verdict,
} from "./shape/mod.ts";
export type { Certificate, CloseInfo, Congestion } from "./transport/mod.ts";
export {
  DoneCode,
  type FullName,
  type Id,
  type IdRange,
  type Location,
  type Pair,
  RequestCode,
  RequestError,
  SessionCode,
} from "./wire/mod.ts";
