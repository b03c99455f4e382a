/** Who may use the operator's routes. */

import { createHash, timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import { type Address, isLoopback, withoutBrackets } from "../address.ts";
import { refusal, type Route } from "./router.ts";

/** What the operator's routes on one port are guarded by. */
export interface Guard {
  /** Where that port is bound. */
  readonly address: Address;
  /** Whether the operator has named reverse proxies, which bring other people's requests to a loopback port. */
  readonly proxied?: boolean;
  /** Read afresh for each request. */
  adminToken(): string | undefined;
}

/** The same routes, for the operator alone. */
export function guarded(routes: readonly Route[], guard: Guard): Route[] {
  return routes.map((route) => ({
    ...route,
    handle: (request, params) =>
      crossOriginRefusal(request) ?? objection(request, guard) ?? route.handle(request, params),
  }));
}

/** The refusal of a request that a page of another origin has made. */
export function crossOriginRefusal({ url, headers }: Request): Response | undefined {
  const { host } = new URL(url);
  const origin = headers.get("origin");
  // A browser sends no Origin with a plain GET, but does say where it comes from.
  const site = headers.get("sec-fetch-site") ?? "none";
  if ((origin !== null && URL.parse(origin)?.host !== host) || (site !== "none" && site !== "same-origin")) {
    return refusal(403, "requests from other origins are refused");
  }
  return undefined;
}

/** The refusal of a request that lacks the admin token. */
export function tokenRefusal({ headers }: Request, adminToken: string): Response | undefined {
  const [, offered = ""] = /^Bearer +(\S+)$/i.exec(headers.get("authorization") ?? "") ?? [];
  if (timingSafeEqual(digest(offered), digest(adminToken))) return undefined;
  return refusal(401, "the admin token is needed, as Authorization: Bearer TOKEN", {
    "www-authenticate": "Bearer",
  });
}

function objection(request: Request, guard: Guard): Response | undefined {
  const adminToken = guard.adminToken();
  // With the token any Host will do: a page that has pointed its own name at this relay does not have it.
  if (adminToken !== undefined) return tokenRefusal(request, adminToken);
  const { headers } = request;
  const { hostname } = new URL(request.url);
  if (!isLoopback(guard.address.hostname)) {
    return refusal(403, "off loopback, the relay must be started with --admin-token-file");
  }
  if (guard.proxied && headers.has("x-forwarded-for")) {
    return refusal(403, "through a proxy, the relay must be started with --admin-token-file");
  }
  const local = hostname === "localhost" || isIP(withoutBrackets(hostname));
  return local ? undefined : refusal(403, "that Host is not this relay's");
}

function digest(text: string): Uint8Array {
  return createHash("sha256").update(text).digest();
}
