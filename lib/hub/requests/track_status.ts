import { type Request, requestOk } from "../../session/mod.ts";
import { awaitPublisher } from "./await_publisher.ts";
import type { Serving } from "./serving.ts";

/** Serves a TRACK_STATUS by subscribing, which works even with publishers that ignore that request (section 9.13). */
export function serveTrackStatus(request: Request<"TRACK_STATUS">, { scope, reach }: Serving): void {
  const track = scope.track(request.message.track);
  const start = () => {
    request.accept(
      requestOk({ largest: track.log.largest }, track.log.propertiesFor(request.message.params)),
    );
    request.finish();
    return undefined;
  };
  awaitPublisher(track, request, { reach, start });
}
