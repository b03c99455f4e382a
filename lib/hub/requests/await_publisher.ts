import type { Request } from "../../session/mod.ts";
import { RequestCode, RequestError } from "../../wire/mod.ts";
import { isThreadReach } from "../reach.ts";
import type { PendingRequest } from "../track/interest.ts";
import type { Track } from "../track/track.ts";
import { claimTrack } from "./link_share.ts";
import type { Serving } from "./serving.ts";

/** How long a publisher that has been asked for a track may take to answer. */
const ANSWER_MS = 5000;

/** The longest RENDEZVOUS_TIMEOUT that is honoured. */
const MAX_RENDEZVOUS_MS = 5 * 60_000;

/** Holds a request until its track has a publisher and then calls `start`, or refuses it. */
export function awaitPublisher(
  track: Track,
  request: Request<"SUBSCRIBE"> | Request<"TRACK_STATUS">,
  { serving, start }: { serving: Serving } & Pick<PendingRequest, "start">,
): void {
  const { session, reach } = serving;
  if (!claimTrack(track, request, serving)) return;
  const { params, kind } = request.message;
  const subscribes = kind === "SUBSCRIBE";
  const rendezvous = Math.min(params.rendezvousTimeout ?? 0, MAX_RENDEZVOUS_MS);
  const giveUp = () => {
    timer?.cancel();
    track.withdraw(pending);
  };
  const expire = () => {
    giveUp();
    request.reject(new RequestError(RequestCode.TIMEOUT, "no publisher answered in time"));
  };
  // Another thread times its own clients, and its request stays for as long as a publisher here may yet take over.
  const isTimed = rendezvous > 0 || !isThreadReach(reach);
  // A publisher that was found within a short rendezvous still gets its time to answer.
  let timer = !isTimed ? undefined : track.clock.after(rendezvous || ANSWER_MS, () => {
    if (rendezvous === 0 || rendezvous >= ANSWER_MS || !track.publishers.upstreams.asking()) return expire();
    track.replace(pending, pending = { ...pending, patient: false });
    timer = track.clock.after(ANSWER_MS - rendezvous, expire);
  });
  let pending: PendingRequest = {
    session,
    reach,
    patient: rendezvous > 0,
    subscribes,
    forwards: subscribes && params.forward !== false,
    // Another relay passes Largest Object on to all its subscribers.
    needsLargest: !subscribes || session.peerIsRelay ||
      (params.forward !== false && !!(params.filter ?? params.fill)),
    newGroup: params.newGroup,
    start() {
      timer?.cancel();
      return start();
    },
    refuse(error) {
      timer?.cancel();
      request.reject(error);
    },
  };
  request.listener = { end: giveUp };
  track.request(pending);
}
