/** Asks a publisher for past Objects by whichever means it serves. */

import { type FullName, type LocationFilter, pastRange, RequestCode, RequestError } from "../../wire/mod.ts";
import type { Session } from "../session.ts";
import type { StreamEnd } from "../streams/sinks.ts";
import { FetchReceiver, type ResponseSink } from "./fetch_receiver.ts";
import { RequestEnded } from "./request.ts";
import { TrackReceiver } from "./track_receiver.ts";

/** A range of a track's past. */
export interface PastRequest {
  readonly track: FullName;
  readonly filter: LocationFilter;
  readonly descending: boolean;
  /** The subscriber's priority. */
  readonly priority?: number;
}

/** The sessions whose peer has shown that it does not support FETCH. */
const refusers = new WeakSet<Session>();

const BEYOND = new RequestError(RequestCode.INVALID_RANGE, "the range lies beyond the Largest Object");

/** Asks by FETCH, or by a fill if the peer refuses FETCH. Returns a function that cancels. */
export function askPast(session: Session, request: PastRequest, sink: ResponseSink): () => void {
  const { draft, quirks } = session.context;
  const servesFills = draft.parameters.fill !== undefined;
  const beyondFetch = request.filter.kind === "relative" && draft.behavior.absoluteFetch;
  if (beyondFetch && draft.behavior.oneSubscription) return askInTwoSteps(session, request, sink);
  if (beyondFetch || (servesFills && (quirks.noFetch || refusers.has(session)))) {
    return askByFill(session, request, sink);
  }
  const { track, filter, descending, priority } = request;
  const receiver = new FetchReceiver(session, { track, params: { filter, descending, priority } }, {
    eager: sink.eager,
    accepted: (ok) => sink.accepted(ok),
    item: (item) => sink.item(item),
    busy: (received) => sink.busy?.(received),
    end: (how) => sink.end(how),
    refused(error) {
      const unsupported = error instanceof RequestEnded
        ? error.how !== "lost"
        : error.code === RequestCode.NOT_SUPPORTED;
      if (!unsupported || !servesFills) return sink.refused(error);
      refusers.add(session);
      cancel = askByFill(session, request, sink);
    },
  });
  let cancel = () => receiver.cancel();
  return () => cancel();
}

/** Finds Largest Object by a first FETCH, since a subscription to join would take the track's only slot. */
function askInTwoSteps(session: Session, request: PastRequest, sink: ResponseSink): () => void {
  const params = { descending: true, priority: 255 };
  const first: FetchReceiver = new FetchReceiver(session, { track: request.track, params }, {
    accepted({ end }) {
      first.cancel();
      const range = pastRange(request.filter, end);
      if (range) cancel = askPast(session, { ...request, filter: { kind: "absolute", ...range } }, sink);
      else sink.refused(BEYOND);
    },
    refused: (error) => sink.refused(error),
    item() {},
    end() {},
  });
  let cancel = () => first.cancel();
  return () => cancel();
}

/** Subscribes only for the fill. A paused subscription opens no fill, so the filter starts at the Next Group. */
function askByFill(
  session: Session,
  { track, filter, descending, priority }: PastRequest,
  sink: ResponseSink,
): () => void {
  let over = false;
  const cancel = () => {
    over = true;
    receiver.cancel();
  };
  const end = (how: StreamEnd) => {
    if (over) return;
    cancel();
    sink.end(how);
  };
  const params = { filter: { kind: "relative", groups: 0 }, fill: { filter, descending, priority } } as const;
  const receiver: TrackReceiver = TrackReceiver.subscribe(session, { track, params }, {
    established({ params: { largest }, properties }) {
      const last = pastRange(filter, largest)?.end;
      if (last) {
        return sink.accepted({ kind: "FETCH_OK", end: last, endOfTrack: false, params: {}, properties });
      }
      cancel();
      sink.refused(BEYOND);
    },
    refused: (error) => sink.refused(error),
    subgroup: () => ({ begin() {}, object() {}, end() {} }),
    datagram() {},
    fill: () => ({ item: (item) => sink.item(item), busy: (received) => sink.busy?.(received), end }),
    ended: () => end("reset"),
  });
  return cancel;
}
