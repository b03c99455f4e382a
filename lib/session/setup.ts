import { type Message, SessionCode, SessionError, violation } from "../wire/mod.ts";
import type { Context } from "./context.ts";

// RFC 3986: path-abempty with an optional query, and authority.
const PATH = /^(\/([\w.~!$&'()*+,;=:@/-]|%[\da-f]{2})*)?(\?([\w.~!$&'()*+,;=:@/?-]|%[\da-f]{2})*)?$/i;
const AUTHORITY = /^([\w.~!$&'()*+,;=:%-]*@)?(\[[\w.:%-]+\]|[\w.~!$&'()*+,;=%-]+)(:\d*)?$/;

/** Throws if the peer's SETUP has an option that it may not send, or a malformed one (section 9.1). */
export function checkSetup(context: Context, { path, authority, tokens }: Message<"SETUP">): void {
  const sendsUri = context.isServer && context.connection.kind !== "webtransport";
  const where = context.isServer ? "over WebTransport" : "by a server";
  if (path !== undefined) {
    if (!sendsUri) throw new SessionError(SessionCode.INVALID_PATH, `PATH was sent ${where}`);
    if (!PATH.test(path)) {
      throw new SessionError(SessionCode.MALFORMED_PATH, "PATH is not a URI's path and query");
    }
  }
  if (authority !== undefined) {
    if (!sendsUri) throw new SessionError(SessionCode.INVALID_AUTHORITY, `AUTHORITY was sent ${where}`);
    if (!AUTHORITY.test(authority)) {
      throw new SessionError(SessionCode.MALFORMED_AUTHORITY, "AUTHORITY is not a URI's authority");
    }
  }
  if (context.isServer && tokens?.some((token) => !("value" in token))) {
    throw violation("SETUP refers to a token alias");
  }
}

/** The scope and the query that a path names. An empty path is `/`. */
export function splitPath(path = ""): { scope: string; query: URLSearchParams } {
  const mark = path.includes("?") ? path.indexOf("?") : path.length;
  return { scope: path.slice(0, mark) || "/", query: new URLSearchParams(path.slice(mark)) };
}
