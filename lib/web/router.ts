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

/** Hands each request to its route. An unknown path gets 404, and a known one with another method 405. */
export function router(routes: readonly Route[]): Handler {
  const table = routes.map((route) => ({ route, pattern: new URLPattern({ pathname: route.path }) }));
  return (request) => {
    // The URL is built from the Host header, which may be anything.
    const url = URL.parse(request.url);
    if (!url) return new Response("bad request\n", { status: 400 });
    const allowed: string[] = [];
    for (const { route, pattern } of table) {
      const match = pattern.exec({ pathname: url.pathname });
      if (!match) continue;
      const methods = route.method === "GET" ? ["GET", "HEAD"] : [route.method];
      if (methods.includes(request.method)) return route.handle(request, match.pathname.groups);
      allowed.push(...methods);
    }
    return allowed.length === 0
      ? new Response("not found\n", { status: 404 })
      : new Response("method not allowed\n", { status: 405, headers: { allow: allowed.join(", ") } });
  };
}
