/**
 * The client library: publish, subscribe and discover through any MoQT relay.
 * @module
 */

export * from "./api.ts";
export { parseName, parseNamespace } from "../wire/mod.ts";
export { describeGap } from "./gaps/mod.ts";
export * from "./native.ts";
export { ReconnectingReader } from "./reconnecting_reader.ts";
export { publishReconnecting } from "./reconnecting_writer.ts";
export { renewalDelay } from "./renewal.ts";
export { SessionSeries } from "./session_series.ts";
export * from "./track_end.ts";
