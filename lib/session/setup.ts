import type { Connection } from "../transport/connection.ts";
import {
  type Message,
  SessionCode,
  SessionError,
  type SetupOptions,
  violation,
  ViolationCode,
} from "../wire/mod.ts";
import type { Context } from "./context.ts";

/** Throws if the peer's SETUP has an option that it may not send (section 9.1). */
export function checkSetup(context: Context, { path, authority, tokens }: Message<"SETUP">): void {
  if (!context.isServer || context.connection.path !== undefined) {
    const where = context.isServer ? "over WebTransport or WebSocket" : "by a server";
    if (path !== undefined) throw new SessionError(SessionCode.INVALID_PATH, `PATH was sent ${where}`);
    if (authority !== undefined) {
      throw new SessionError(SessionCode.INVALID_AUTHORITY, `AUTHORITY was sent ${where}`);
    }
  }
  if (context.isServer && tokens?.some((token) => !("value" in token))) {
    throw violation("SETUP refers to a token alias", ViolationCode.ROLE_VIOLATION);
  }
}

/** Splits a PATH into the path proper and the query. An empty path is `/`. */
export function splitPath(path = ""): { path: string; query: URLSearchParams } {
  const mark = path.includes("?") ? path.indexOf("?") : path.length;
  return { path: path.slice(0, mark) || "/", query: new URLSearchParams(path.slice(mark)) };
}

/** The SETUP options that name the dialled URL. A connection that an HTTP request opened needs none. */
export function targetOptions({ host, pathname, search }: URL, connection: Connection): SetupOptions {
  // RFC 3986 requires escapes for a few characters that `URL` does not escape.
  const path = (pathname + search).replace(/[[\]^|{}`\\]|%(?![\da-f]{2})/gi, encodeURIComponent);
  return connection.path === undefined ? { authority: host, path } : {};
}
