/** What both of the package's entries export of the client, beside `connect`. */

export type { CloseInfo } from "../transport/connection.ts";
export { ClosedError } from "../transport/connection.ts";
export type { TrackEnd } from "../session/mod.ts";
export {
  type ByteString,
  DoneCode,
  type FullName,
  type Id,
  type Location,
  type Namespace,
  type NamespaceText,
  type Pair,
  type Range,
  type Redirect,
  RequestCode,
  RequestError,
  SessionCode,
} from "../wire/mod.ts";
export type { Client, NamespaceEvent } from "./client.ts";
export type { Connect, ConnectOptions, ReconnectOptions } from "./connect.ts";
export { DeliveryError } from "./delivery_error.ts";
export type { FetchOptions, FetchReader, MissingRange } from "./fetch_reader.ts";
export type { Gap } from "./gaps/mod.ts";
export type { PublishOptions } from "./publisher.ts";
export type { ReconnectingClient } from "./reconnecting_client.ts";
export type { ReconnectingReader } from "./reconnecting_reader.ts";
export type { ReconnectingWriter } from "./reconnecting_writer.ts";
export type { SubscribeOptions } from "./subscribe_options.ts";
export type { ReceivedObject, TrackReader } from "./track_reader.ts";
export type { StoredObject, TrackStore } from "./track_store.ts";
export type { TrackOptions, TrackWriter, WriteOptions } from "./track_writer.ts";
