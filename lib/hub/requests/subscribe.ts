import type { Request } from "../../session/mod.ts";
import { awaitPublisher } from "./await_publisher.ts";
import type { Serving } from "./serving.ts";

/** Serves a SUBSCRIBE: once the track has a publisher, the request becomes a Subscription. */
export function serveSubscribe(
  request: Request<"SUBSCRIBE">,
  { session, scope, reach, subscriptions, rangeFilters }: Serving,
): void {
  const track = scope.track(request.message.track);
  awaitPublisher(track, request, {
    reach,
    fromRelay: session.peerIsRelay,
    start: () => subscriptions.accept(track, request, rangeFilters),
  });
}
