/**
 * One MoQT session in either role: setup, request streams and data streams. It hides the peer's draft, its
 * quirks and the transport's lack of resets from everything above.
 * @module
 */

export * from "./fetch_receiver.ts";
export * from "./fetch_writer.ts";
export { isReserved } from "./intake.ts";
export type { StreamOwner } from "./out_stream.ts";
export * from "./past.ts";
export { describeClose } from "./trace.ts";
export { CLIENT_NAME, RELAY_NAME } from "./quirks.ts";
export * from "./request.ts";
export * from "./session.ts";
export { targetOptions } from "./setup.ts";
export * from "./sinks.ts";
export * from "./subgroup_writer.ts";
export * from "./track_receiver.ts";
export * from "./track_sender.ts";
export type * from "./warden.ts";
export { STALL_MS } from "./watchdog.ts";
