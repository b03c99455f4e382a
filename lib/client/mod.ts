/**
 * The client library: publish, subscribe and discover through any MoQT relay.
 * @module
 */

export * from "./client.ts";
export * from "./connect.ts";
export type { FetchOptions, FetchReader, MissingRange } from "./fetch_reader.ts";
export { type NamespaceText, parseName, parseNamespace } from "../wire/mod.ts";
export * from "./delivery_error.ts";
export { describeGap, type Gap } from "./gaps/mod.ts";
export type { SubscribeOptions } from "./subscribe_options.ts";
export * from "./track_end.ts";
export type { ReceivedObject, TrackReader } from "./track_reader.ts";
export type { TrackOptions, TrackWriter, WriteOptions } from "./track_writer.ts";
export * from "./reconnecting_client.ts";
export * from "./reconnecting_reader.ts";
export * from "./reconnecting_writer.ts";
