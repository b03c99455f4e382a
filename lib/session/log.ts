/** Logs control messages and describes how sessions end. */

import { escapeControls } from "../escape.ts";
import type { CloseInfo } from "../transport/connection.ts";
import { CLOSE_CODES, codeName, type Id, type Message, safeName, safeNamespace } from "../wire/mod.ts";
import type { Context } from "./context.ts";
import type { Direction } from "./observer.ts";

/** Shows a message to the observer, and logs it. Only the fields named here are logged, so tokens and URL queries stay out. */
export function noteMessage(
  { log, observer }: Context,
  verb: Direction,
  message: Message,
  request?: Id,
): void {
  observer?.message(verb, message, request);
  log.debug(`${verb} {kind} {details}`, () => ({ kind: message.kind, details: detailsOf(message, request) }));
}

function detailsOf(message: Message, request: Id | undefined): string {
  const { tokens: _, ...params } = "params" in message ? message.params : {};
  const shown = {
    request,
    track: "track" in message ? safeName(message.track) : undefined,
    prefix: "prefix" in message ? safeNamespace(message.prefix) : undefined,
    suffix: "suffix" in message ? safeNamespace(message.suffix) : undefined,
    alias: "alias" in message ? message.alias : undefined,
    code: "code" in message ? message.code : "error" in message ? message.error.code : undefined,
    implementation: "implementation" in message ? message.implementation : undefined,
    ...params,
  };
  return JSON.stringify(
    shown,
    (key, value) => key === "tokens" ? undefined : typeof value === "bigint" ? String(value) : value,
  );
}

/** Describes for the log how a session ended. */
export function describeClose({ code, reason, local }: CloseInfo): string {
  const how = code === undefined
    ? "connection lost"
    : `${codeName(CLOSE_CODES, code)} from the ${local ? "relay" : "peer"}`;
  return reason ? `${how} (${escapeControls(reason)})` : how;
}
