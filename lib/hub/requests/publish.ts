import type { Request } from "../../session/mod.ts";
import { seniority } from "../track/standby.ts";
import type { Serving } from "./serving.ts";

/** Serves a PUBLISH: the session becomes one of the track's publishers, and other nodes are told. */
export function servePublish(request: Request<"PUBLISH">, { session, scope }: Serving): void {
  const listing = { ...request.message.track, since: seniority() };
  request.over.then(scope.remote.list(listing));
  request.over.then(scope.standby.register(session, listing));
  scope.track(request.message.track).publishers.upstreams.accept(session, request);
}
