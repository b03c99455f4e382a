import type { Route } from "./router.ts";

/** What the routes report, read afresh for each request. */
export interface RelayStatus {
  /** The SHA-256 of the present certificate, in hex. */
  readonly fingerprint: string;
}

const UNCACHED = { "cache-control": "no-store" } as const;

/** The routes that need no token. */
export function publicRoutes(status: RelayStatus): Route[] {
  return [
    { method: "GET", path: "/healthz", handle: () => new Response("ok\n", { headers: UNCACHED }) },
    {
      method: "GET",
      path: "/certificate.sha256",
      // Players decode the body as it is, so it has no newline.
      handle: () =>
        new Response(status.fingerprint, { headers: { ...UNCACHED, "access-control-allow-origin": "*" } }),
    },
  ];
}
