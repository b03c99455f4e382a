import type { Request } from "../../session/mod.ts";
import type { UpstreamSubscription } from "../ingest/upstream_subscription.ts";
import { awaitPublisher } from "./await_publisher.ts";
import type { Serving } from "./serving.ts";

/** Serves a SUBSCRIBE: once the track has a publisher, the request becomes a Subscription. */
export function serveSubscribe(
  request: Request<"SUBSCRIBE">,
  serving: Serving,
): void {
  const { scope, subscriptions, rangeFilters } = serving;
  const track = scope.track(request.message.track);
  const { upstreams } = track.publishers;
  let asked: UpstreamSubscription[] | undefined = undefined;
  const start = () => {
    const subscription = subscriptions.accept(track, request, rangeFilters);
    // Whoever has waited for the track to begin gets its first Objects, however long another relay took to answer.
    const waited = request.message.params.rendezvousTimeout && asked?.every((each) => !each.isEstablished);
    if (!waited && !upstreams.live("thread")) subscription.expectPast();
    return subscription;
  };
  awaitPublisher(track, request, { serving, start });
  asked = upstreams.remote.filter(({ parked }) => !parked);
}
