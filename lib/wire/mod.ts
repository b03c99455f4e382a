/**
 * MoQT's encodings: bytes to values and back, all synchronous. Section numbers are those of draft 22.
 * @module
 */

export * from "./assembler.ts";
export * from "./datagram.ts";
export * from "./drafts/mod.ts";
export * from "./errors.ts";
export * from "./fetch_stream.ts";
export * from "./id.ts";
export * from "./location.ts";
export * from "./location_filter.ts";
export * from "./messages/mod.ts";
export * from "./name.ts";
export * from "./name_text.ts";
export * from "./object.ts";
export * from "./parameter_scope.ts";
export * from "./parameters.ts";
export * from "./properties.ts";
export * from "./range_filter.ts";
export * from "./reader.ts";
export * from "./subgroup.ts";
export * from "./token.ts";
export * from "./writer.ts";
export * from "./incarnation.ts";
export * from "./drafts/draft_14.ts";
