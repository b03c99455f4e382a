import type { Request } from "../../session/mod.ts";
import type { Serving } from "./serving.ts";

/** Serves a PUBLISH: the session becomes one of the track's publishers, and other nodes are told. */
export function servePublish(request: Request<"PUBLISH">, { session, scope }: Serving): void {
  request.over.then(scope.remote.list(request.message.track));
  scope.track(request.message.track).publishers.upstreams.accept(session, request);
}
