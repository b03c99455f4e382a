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

/** A route, with what its path has matched. */
export interface Match {
  readonly route: Route;
  /** The methods that it answers. */
  readonly methods: readonly string[];
  readonly params: Record<string, string | undefined>;
}

/** Makes a function that finds the routes of a path. */
export function matcher(routes: readonly Route[]): (pathname: string) => Match[] {
  const table = routes.map((route) => ({ route, pattern: new URLPattern({ pathname: route.path }) }));
  return (pathname) =>
    table.flatMap(({ route, pattern }) => {
      const params = pattern.exec({ pathname })?.pathname.groups;
      return params
        ? { route, params, methods: route.method === "GET" ? ["GET", "HEAD"] : [route.method] }
        : [];
    });
}

/** Hands each request to its route. An unknown path gets 404, and a known one with another method 405. */
export function router(routes: readonly Route[]): Handler {
  const routesOf = matcher(routes);
  return (request) => {
    // The URL is built from the Host header, which may be anything.
    const url = URL.parse(request.url);
    if (!url) return refusal(400, "bad request");
    const matches = routesOf(url.pathname);
    const match = matches.find(({ methods }) => methods.includes(request.method));
    if (match) return match.route.handle(request, match.params);
    return matches.length === 0
      ? refusal(404, "not found")
      : refusal(405, "method not allowed", { allow: matches.flatMap(({ methods }) => methods).join(", ") });
  };
}
