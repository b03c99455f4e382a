/**
 * One MoQT session in either role: setup, request streams and data streams. It converts every draft to the shapes
 * of draft 22, and works around the peer's quirks and the transport's lack of resets. The few differences that
 * higher layers must act on are properties, such as `Session.peerIsRelay`, `Session.allowsOverlap`,
 * `TrackSender.endsWithFilter`, `SubgroupWriter.mayReopen` and `FetchWriter.marksEndings`.
 * @module
 */

export * from "./requests/fetch_receiver.ts";
export * from "./streams/fetch_writer.ts";
export { isReserved } from "./streams/stream_acceptor.ts";
export type { StreamOwner } from "./streams/out_stream.ts";
export * from "./requests/past.ts";
export { describeClose } from "./log.ts";
export { CLIENT_NAME, RELAY_NAME } from "./quirks.ts";
export * from "./requests/request.ts";
export * from "./ring_check.ts";
export * from "./session.ts";
export { targetOptions } from "./setup.ts";
export * from "./streams/sinks.ts";
export * from "./streams/subgroup_writer.ts";
export * from "./requests/track_receiver.ts";
export * from "./requests/track_sender.ts";
export type * from "./authorizer.ts";
export type * from "./observer.ts";
export { STALL_MS } from "./watchdog.ts";
export { type Share, SHARED_BYTES, type SharedBuffers } from "./streams/shared_buffers.ts";
