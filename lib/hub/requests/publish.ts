import type { Request } from "../../session/mod.ts";
import { TOO_MANY_PUBLISHERS } from "../errors.ts";
import type { Serving } from "./serving.ts";

/** Serves a PUBLISH: the session becomes one of the track's publishers, and other nodes are told. */
export function servePublish(request: Request<"PUBLISH">, { session, scope }: Serving): void {
  const { upstreams } = scope.track(request.message.track).publishers;
  if (upstreams.isFull) return request.reject(TOO_MANY_PUBLISHERS);
  const listing = { ...request.message.track, since: scope.remote.seniority() };
  request.over.then(scope.remote.list(listing));
  request.over.then(scope.standby.register(session, listing));
  upstreams.accept(session, request);
}
