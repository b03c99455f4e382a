/** What the `authorize` hook is told of a session. */

import type { Session } from "../session/mod.ts";
import type { Connection } from "../transport/connection.ts";
import type { SessionRequest } from "./authorize.ts";
import { textsOf } from "./claim.ts";

/** The headers that a browser adds by itself, whichever page has opened the WebSocket. */
const CREDENTIALS = ["cookie", "authorization"];

/** Describes a session. `origins` are those of other sites whose pages may use the visitor's credentials. */
export function sessionRequestOf(session: Session, origins: readonly string[] = []): SessionRequest {
  const { connection, target: { path, query }, peer } = session;
  const { origin, remoteHost, kind, headers = {} } = connection;
  const isTrusted = origin === undefined || origins.includes(origin) || isSameOrigin(origin, connection);
  return {
    token: query.get("jwt") ?? textsOf(peer)[0] ?? null,
    path,
    query: Object.fromEntries([...query].reverse()),
    peer: remoteHost,
    origin: origin ?? null,
    transport: kind,
    headers: Object.fromEntries(
      Object.entries(headers).filter(([name]) => isTrusted || !CREDENTIALS.includes(name)),
    ),
  };
}

/** A page on `https` may come over plain WebSocket, since a proxy may have ended TLS. The reverse is another origin. */
function isSameOrigin(origin: string, { headers, scheme }: Connection): boolean {
  const page = URL.parse(origin);
  if (!page || page.host !== headers?.host?.toLowerCase()) return false;
  return page.protocol === "https:" || (page.protocol === "http:" && scheme === "ws");
}
