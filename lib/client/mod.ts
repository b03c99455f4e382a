/**
 * The client library: publish, subscribe and discover through any MoQT relay.
 * @module
 */

export * from "./client.ts";
export * from "./connect.ts";
export type { FetchOptions, FetchReader, MissingRange } from "./fetch_reader.ts";
export { type NamespaceText, parseName, parseNamespace } from "../wire/mod.ts";
export type { ReceivedObject, SubscribeOptions, TrackReader } from "./track_reader.ts";
export type { TrackOptions, TrackWriter, WriteOptions } from "./track_writer.ts";
export * from "./reconnecting_client.ts";
export * from "./reconnecting_reader.ts";
export * from "./reconnecting_writer.ts";
