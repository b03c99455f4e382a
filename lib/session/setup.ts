import { Fault, type Message, SessionCode, SessionError, violation } from "../wire/mod.ts";
import type { Context } from "./context.ts";

/** Throws if the peer's SETUP has an option that it may not send (section 9.1). */
export function checkSetup(context: Context, { path, authority, tokens }: Message<"SETUP">): void {
  if (!context.isServer || context.connection.kind === "webtransport") {
    const where = context.isServer ? "over WebTransport" : "by a server";
    if (path !== undefined) throw new SessionError(SessionCode.INVALID_PATH, `PATH was sent ${where}`);
    if (authority !== undefined) {
      throw new SessionError(SessionCode.INVALID_AUTHORITY, `AUTHORITY was sent ${where}`);
    }
  }
  if (context.isServer && tokens?.some((token) => !("value" in token))) {
    throw violation("SETUP refers to a token alias", Fault.ROLE_VIOLATION);
  }
}

/** The scope and the query that a path names. An empty path is `/`. */
export function splitPath(path = ""): { scope: string; query: URLSearchParams } {
  const mark = path.includes("?") ? path.indexOf("?") : path.length;
  return { scope: path.slice(0, mark) || "/", query: new URLSearchParams(path.slice(mark)) };
}
