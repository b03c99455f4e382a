import type { Request } from "../../session/mod.ts";
import type { Serving } from "./serving.ts";

/** Serves a PUBLISH_NAMESPACE: while it lasts, the session is asked for tracks under that namespace. */
export function servePublishNamespace(
  request: Request<"PUBLISH_NAMESPACE">,
  { session, scope }: Serving,
): void {
  const namespace = request.message.prefix;
  const listing = { namespace, since: scope.remote.seniority() };
  request.over.then(scope.remote.list(listing));
  request.over.then(scope.standby.register(session, listing));
  request.accept();
  request.over.then(scope.announce(namespace, session));
}
