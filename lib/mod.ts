/**
 * Sluice as a library: start a relay, connect to one, or build a Scheduler.
 * @module
 */

export type { Address } from "./address.ts";
export {
  type Admission,
  type Authorize,
  type AuthorizeResult,
  AuthUnavailableError,
  generateAuthKey,
  issueToken,
  publicAuthKey,
  type SessionRequest,
  tokenAuthorizer,
  type TokenClaims,
} from "./auth/mod.ts";
export * from "./client/api.ts";
export { connect } from "./client/native.ts";
export type { CacheBounds, ClassView, NetworkView, SessionView, TrackView } from "./hub/mod.ts";
export type { GivenLimits as Limits } from "./limits.ts";
export { OptionError } from "./option_error.ts";
export {
  type DrainOptions,
  type GoAwayOptions,
  type HandlerOptions,
  type LocalOptions,
  type Relay,
  type RelayChanges,
  type RelayEvent,
  type RelayEvents,
  type RelayHandler,
  type RelayListener,
  type RelayOptions,
  type SessionCloseEvent,
  type SessionHandle,
  type SessionOpenEvent,
  type SessionUsageEvent,
  startRelay,
  type TrackEvent,
} from "./relay/mod.ts";
export {
  type BandwidthTrace,
  type BucketSpec,
  type ClassStats,
  type Demand,
  type Gate,
  type Matcher,
  type ObjectMeta,
  type OptionalField,
  parseProfile,
  ProfileError,
  type ProfileSource,
  type QueuePolicy,
  type QueueTime,
  type RateStep,
  type Requester,
  Scheduler,
  type SchedulerOptions,
  type ShapeClass,
  type ShapeProfile,
  type ShapeReport,
  type ShapeStats,
  type Tally,
  type TraceFormat,
  type TraceLoader,
  type TraceRequest,
  type Verdict,
  warningsOf,
} from "./shape/mod.ts";
export { parseBandwidthTrace } from "./shape/bandwidth/parse_trace.ts";
export type { Engine } from "./transport/engine.ts";
export type { Certificate, Congestion } from "./transport/mod.ts";
export { type IdRange } from "./wire/mod.ts";
