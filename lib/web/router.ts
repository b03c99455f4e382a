/** One method on one path. */
export interface Route {
  /** A GET route also answers HEAD. */
  readonly method: string;
  /** A `URLPattern` path, such as `/things/:id`. */
  readonly path: string;
  handle(request: Request, params: Record<string, string | undefined>): Response | Promise<Response>;
}

/** Answers an HTTP request. */
export type Handler = (request: Request) => Response | Promise<Response>;

/** The headers of a response that must be asked for anew each time. */
export const UNCACHED = { "cache-control": "no-store" } as const;

/** Says in a line of plain text why a request was not carried out. */
export function refusal(status: number, reason: string, headers: Record<string, string> = {}): Response {
  return new Response(`${reason}\n`, {
    status,
    headers: { "x-content-type-options": "nosniff", ...headers },
  });
}

/** Hands each request to its route. An unknown path gets 404, and a known one with another method 405. */
export function router(routes: readonly Route[]): Handler {
  const table = routes.map((route) => ({ route, pattern: new URLPattern({ pathname: route.path }) }));
  return (request) => {
    // The URL is built from the Host header, which may be anything.
    const url = URL.parse(request.url);
    if (!url) return refusal(400, "bad request");
    const allowed: string[] = [];
    for (const { route, pattern } of table) {
      const match = pattern.exec({ pathname: url.pathname });
      if (!match) continue;
      const methods = route.method === "GET" ? ["GET", "HEAD"] : [route.method];
      if (methods.includes(request.method)) return route.handle(request, match.pathname.groups);
      allowed.push(...methods);
    }
    return allowed.length === 0
      ? refusal(404, "not found")
      : refusal(405, "method not allowed", { allow: allowed.join(", ") });
  };
}
