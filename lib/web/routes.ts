import { refusal, type Route, UNCACHED } from "./router.ts";

/** What the routes report, read afresh for each request. */
export interface RelayStatus {
  /** The SHA-256 of the present certificate, in hex. */
  readonly fingerprint: string;
  /** Whether browsers must be given the fingerprint, since no authority vouches for the certificate. */
  readonly selfSigned: boolean;
  /** The UDP port, or 0 if there is none. */
  readonly port: number;
  /** Whether the TCP ports take WebSockets. */
  readonly websocket?: boolean;
  /** Whether a session may need a token. */
  readonly tokens?: boolean;
  readonly draining?: boolean;
}

/** The routes that need no token. */
export function publicRoutes(status: RelayStatus): Route[] {
  return [
    {
      method: "GET",
      path: "/healthz",
      handle: () =>
        status.draining ? refusal(503, "draining", UNCACHED) : new Response("ok\n", { headers: UNCACHED }),
    },
    {
      method: "GET",
      path: "/certificate.sha256",
      // Players decode the body as it is, so it has no newline.
      handle: () =>
        new Response(status.fingerprint, { headers: { ...UNCACHED, "access-control-allow-origin": "*" } }),
    },
    {
      method: "GET",
      path: "/relay.json",
      handle() {
        const { port, selfSigned, websocket, tokens } = status;
        return Response.json({ port, selfSigned, websocket, tokens }, {
          headers: { ...UNCACHED, "access-control-allow-origin": "*" },
        });
      },
    },
  ];
}
