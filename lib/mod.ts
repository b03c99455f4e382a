/**
 * Sluice as a library: start a relay, or connect to one.
 * @module
 */

export type { Address } from "./address.ts";
export {
  type Client,
  connect,
  type ConnectOptions,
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
export { type Relay, type RelayOptions, startRelay } from "./relay.ts";
export type { TrackEnd } from "./session/mod.ts";
export type { ShapeProfile } from "./shape/mod.ts";
export type { Certificate, CloseInfo } from "./transport/mod.ts";
export {
  DoneCode,
  type Id,
  type Location,
  type Pair,
  RequestCode,
  RequestError,
  SessionCode,
} from "./wire/mod.ts";
