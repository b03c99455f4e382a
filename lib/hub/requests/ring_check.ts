import type { Request } from "../../session/mod.ts";
import { RequestCode, RequestError } from "../../wire/mod.ts";
import { reaches } from "../reach.ts";
import type { Serving } from "./serving.ts";

const NO_RING = new RequestError(RequestCode.DOES_NOT_EXIST, "no ring was found");

/**
 * Serves a downstream relay's check for a ring of upstreams. A ring is cut at the session of the relay that began the
 * check, which has sent no other request yet. So a forged check can change nothing but its sender's own session.
 */
export async function serveRingCheck(
  request: Request,
  { scope, reach, subscriptions }: Serving,
  passed: readonly string[],
): Promise<void> {
  // No request of a session that has been cut goes upstream, so no ring runs through that session.
  const upstream = reaches(reach, "remote") ? scope.remote.upstreamRelay : undefined;
  const found = await upstream?.leadsBack?.(passed, request.over);
  if (request.ended) return;
  if (!found) return request.reject(NO_RING);
  // Another thread only passes the check on, and cuts its own session.
  if (passed.length === 1 && reach === "anywhere") subscriptions.reach = "relay";
  request.accept();
  request.finish();
}
