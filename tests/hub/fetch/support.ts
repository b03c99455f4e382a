/** What the tests of FETCH and fills share. */

import {
  compare,
  contains,
  earlier,
  FETCH_HEADER,
  FetchEncoder,
  MAX_ID,
  RequestCode,
  resolveFilter,
  TrackProperties,
  Writer,
} from "../../../lib/wire/mod.ts";
import { TRACK } from "../../support/rig.ts";
import { bodyOf } from "../../support/scripted_streams.ts";

export const at = (group, object = MAX_ID) => ({ group, object });
export const between = (start, end) => ({ filter: { kind: "absolute", start, end } });
export const JOIN = { filter: { kind: "next" }, fill: { filter: { kind: "relative", groups: 1 } } };

/** An Object whose payload is its Location, as a scripted publisher writes it. */
export function objectAt(group, object, content = `${group}/${object}`) {
  return { group, object, subgroup: 0, priority: 128, body: bodyOf(content) };
}

/** `perGroup` Objects in each of these Groups. */
export function objectsOf(groups, perGroup) {
  return groups.flatMap((group) => Array.from({ length: perGroup }, (_, object) => objectAt(group, object)));
}

/** Publishes whole Groups, each with its end declared. */
export function publishGroups(publisher, groups, perGroup) {
  for (const group of groups) {
    publisher.subgroup(group, { endsGroup: true }).objects(...Array(perGroup).keys()).fin();
  }
}

/** The fetch stream with this Request ID. */
export const streamOf = ({ peer, id }, fetchId = id) =>
  peer.streams.find((stream) => stream.fetchId === fetchId);

/** A fetch stream's items as `group/object` or `cause group/object`, with `*` for the highest Object ID. */
export function itemsOf(exchange, fetchId?) {
  return streamOf(exchange, fetchId)?.items.map(({ cause, ends, group, object }) => {
    if (ends) return `end of ${ends}`;
    return `${cause ? `${cause} ` : ""}${group}/${object === MAX_ID ? "*" : object}`;
  });
}

/** Sends a FETCH from a new peer. */
export function fetchFrom(rig, params = {}, options = {}) {
  const peer = rig.peer(options);
  peer.descending = params.descending ?? false;
  return peer.fetch(TRACK, params);
}

/** Opens the data stream that answers one of the relay's requests. */
export function respond(request, descending = request.messages[0].params.descending ?? false) {
  const output = request.peer.open().write(
    new Writer().varint(FETCH_HEADER).varint(request.messages[0].id).finish(),
  );
  const encoder = new FetchEncoder(descending, request.peer.draft.fetch);
  return Object.assign(output, {
    items(...items) {
      const writer = new Writer();
      for (const item of items) encoder.write(writer, item);
      return output.write(writer.finish());
    },
  });
}

export function acceptFetch(request, end, { endOfTrack = false, properties = TrackProperties.NONE } = {}) {
  return request.send({ kind: "FETCH_OK", end, endOfTrack, params: {}, properties });
}

/** The Objects of an ascending list that lie in a range, in a response's order. */
export function select(objects, range, descending) {
  const inRange = objects.filter((object) => contains(range, object));
  return descending ? inRange.toSorted((a, b) => a.group === b.group ? 0 : compare(b, a)) : inRange;
}

/** Answers one of the relay's FETCHes in full, from an ascending list of all that the track has. */
export function serve(request, objects, options = {}) {
  const { filter, descending } = request.messages[0].params;
  const largest = objects.at(-1);
  const range = resolveFilter(filter, largest);
  if (!largest || compare(range.start, largest) > 0) return request.refuse(RequestCode.INVALID_RANGE);
  const { group, object } = earlier(range.end, largest);
  acceptFetch(request, { group, object }, options);
  respond(request).items(...select(objects, range, descending)).fin();
}

/** The FETCHes that the relay has sent to a peer. */
export const fetchesTo = (peer) => peer.requests.filter(({ kinds }) => kinds[0] === "FETCH");

/** The ranges that they ask for. */
export const rangesAskedOf = (peer) => fetchesTo(peer).map(({ messages }) => messages[0].params.filter);
