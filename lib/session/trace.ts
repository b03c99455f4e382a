/** Control messages in the debug log. */

import { type Id, type Message, safeName, safeNamespace } from "../wire/mod.ts";
import type { Context } from "./context.ts";

/** Logs a message. Only the fields named here are shown, so no token and no URL's query is. */
export function trace({ log }: Context, verb: "sent" | "received", message: Message, request?: Id): void {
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
