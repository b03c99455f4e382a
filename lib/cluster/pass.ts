import { createHash, timingSafeEqual } from "node:crypto";
import { SessionCode, SessionError } from "../wire/mod.ts";

/** The scope that another node's link is for, or nothing for a client. Throws a SessionError if it lacks the pass. */
export function scopeOfNode(query: URLSearchParams, pass: string): string | undefined {
  const given = query.get("sluice-node");
  if (given === null) return undefined;
  const [offered, own] = [given, pass].map((text) => createHash("sha256").update(text).digest());
  if (timingSafeEqual(offered!, own!)) return query.get("scope") ?? "/";
  throw new SessionError(SessionCode.UNAUTHORIZED, "that is not this node's pass");
}
