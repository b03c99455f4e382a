/** Moves that a hostile peer can make thousands of times. None of them is owed more than a constant of work. */

import * as wire from "../../lib/wire/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import type { Rig } from "../support/rig.ts";
import { fieldsOf, type Scripted } from "../support/scripted.ts";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { Dice } from "./dice.ts";
import { AUTHORIZER } from "./sessions.ts";
import { Hostile } from "./hostile.ts";
import * as any from "./values.ts";

/** The track that has a publisher and a viewer before the moves begin. */
export const LIVE = "wild/video";

/** The track that a hostile peer publishes, and the track that gets a publisher after the moves. */
export const [OWN, LATE] = ["wild/own", "wild/late"];

/** Prepares a move, and returns the function that makes it for the `index`th time. */
type Repeat = (cast: { rig: Rig; peer: Scripted; dice: Dice }) => (index: number) => unknown;

/** One track every time, or a new track each time. */
function tracks(dice: Dice): (index: number) => string {
  return dice.pick([
    () => LIVE,
    () => LIVE,
    () => LATE,
    (index) => `wild/t${index}`,
    (index) => `wild/${index}/t`,
  ]);
}

/** IDs that rise, fall or leave gaps. */
function ids(dice: Dice): (index: number) => number {
  return dice.pick([(index) => index, (index) => index, (index) => 2 * index, (index) => 1e6 - 2 * index]);
}

/** Legal parameters that the peer's draft can express. */
function paramsOf(draft: wire.Draft, dice: Dice, kind: "SUBSCRIBE" | "FETCH"): wire.Params {
  const params = { ...any.params(dice, draft, kind), tokens: undefined };
  try {
    wire.encodeMessage({ kind, id: 0, track: { namespace: ["wild"], name: "video" }, params }, draft);
    return params;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    return paramsOf(draft, dice, kind);
  }
}

export const REPEATS: Readonly<Record<string, Repeat>> = {
  subscribe({ peer, dice }) {
    const [track, cancels] = [tracks(dice), dice.chance(0.2)];
    const params = { ...dice.maybe(() => paramsOf(peer.draft, dice, "SUBSCRIBE")), rendezvousTimeout: 5000 };
    return (index) => {
      const request = peer.subscribe(track(index), params);
      if (cancels) request.cancel();
    };
  },
  fetch({ peer, dice }) {
    const [track, params, group] = [
      tracks(dice),
      paramsOf(peer.draft, dice, "FETCH"),
      dice.maybe(() => ids(dice)),
    ];
    const whole = (group: number): wire.LocationFilter => (
      { kind: "absolute", start: { group, object: 0 }, end: { group, object: wire.MAX_ID } }
    );
    return (index) => peer.fetch(track(index), group ? { filter: whole(group(index)) } : params);
  },
  status({ peer, dice }) {
    const track = tracks(dice);
    return (index) => peer.status(track(index));
  },
  publish({ peer, dice }) {
    const [track, ends] = [tracks(dice), dice.chance()];
    return (index) => {
      const request = peer.publish(track(index));
      request.subgroup(0).objects(0).fin();
      if (ends) request.done();
    };
  },
  announce({ peer, dice }) {
    const same = dice.chance(0.3);
    return (index) => peer.announce(same ? "wild" : `wild/${index}`);
  },
  discover({ peer, dice }) {
    const kind = dice.pick(["SUBSCRIBE_NAMESPACE", "SUBSCRIBE_TRACKS"]);
    return (index) => peer.request({ kind, prefix: fieldsOf(`wild/${index}`), params: {} });
  },
  update({ peer, dice }) {
    const request = peer.subscribe(LIVE);
    const params = dice.pick<(index: number) => wire.Params>([
      (index) => ({ forward: index % 2 === 1 }),
      (index) => ({ priority: index % 256 }),
      (index) => ({ newGroup: index }),
    ]);
    return (index) => request.update(params(index));
  },
  stream({ peer, dice }) {
    const [request, id, ending] = [peer.publish(OWN), ids(dice), dice.pick(["fin", "fin", "reset", "open"])];
    const [oneGroup, endsGroup] = [dice.chance(), dice.chance()];
    return (index) => {
      const stream = oneGroup
        ? request.subgroup(0, { subgroup: id(index) }).object(id(index))
        : request.subgroup(id(index), { endsGroup }).object(0);
      if (ending !== "open") stream[ending]();
    };
  },
  object({ peer, dice }) {
    const [stream, stride] = [peer.publish(OWN).subgroup(0), dice.pick([1, 2])];
    return (index) => stream.object(stride * index);
  },
  datagram({ peer, dice }) {
    const [request, id, oneGroup] = [peer.publish(OWN), ids(dice), dice.chance()];
    return (index) =>
      request.datagram(oneGroup ? { group: 0, object: id(index) } : { group: id(index), object: 0 });
  },
  session({ rig, dice }) {
    const ask = dice.pick<(peer: Scripted) => unknown>([
      (peer) => peer.subscribe(LIVE),
      (peer) => peer.subscribe(LATE, { rendezvousTimeout: 5000 }),
      (peer) => peer.publish(OWN),
      (peer) => peer.announce("wild"),
      (peer) => peer.discover("wild"),
    ]);
    return () => ask(rig.peer());
  },
  /** Whatever a hostile peer does next, with the same dice each time. */
  anything({ rig, peer, dice }) {
    const link = memoryLink(rig.clock, { protocol: peer.connection.protocol, maxStreams: 100_000 });
    rig.hub.open(link.server).then((session) =>
      session && rig.hub.attach(session, { profile: UNSHAPED, authorizer: AUTHORIZER })
    );
    peer.connection.closed.then(() => link.client.close(0, ""));
    const own = new Dice(dice.below(2 ** 31), 0);
    const hostile = new Hostile(link.client, own);
    for (let moves = dice.below(6); moves > 0; moves--) hostile.move();
    const rewind = own.mark();
    return () => {
      rewind();
      hostile.move();
    };
  },
};
