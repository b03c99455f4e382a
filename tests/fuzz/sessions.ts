/** Whole sessions of a hub in virtual time: hostile peers beside healthy ones. */

import assert from "node:assert/strict";
import type { Authorizer } from "../../lib/session/mod.ts";
import { SHIPPED_PROFILES, shippedProfile } from "../../lib/shape/mod.ts";
import type { Connection } from "../../lib/transport/connection.ts";
import { type MemoryLink, memoryLink } from "../support/network/link.ts";
import * as wire from "../../lib/wire/mod.ts";
import { Rig } from "../support/rig.ts";
import type { Scripted } from "../support/scripted.ts";
import type { Dice } from "./dice.ts";
import { Hostile } from "./hostile.ts";
import { id } from "./values.ts";

const STEPS = 60;

const PROFILES = SHIPPED_PROFILES.map(shippedProfile);

/** Anyone may publish on an open relay, so the healthy track has to be put out of reach. */
export const AUTHORIZER: Authorizer = {
  follow: () => undefined,
  check({ message }) {
    const offered = message.kind === "PUBLISH"
      ? message.track.namespace
      : message.kind === "PUBLISH_NAMESPACE" && message.prefix;
    return Promise.resolve(
      offered && (offered[0] ?? "safe") === "safe"
        ? new wire.RequestError(wire.RequestCode.UNAUTHORIZED, "not yours")
        : { sees: () => true, renew: () => Promise.resolve(undefined) },
    );
  },
};

function anyLink(dice: Dice) {
  return { draft: dice.pick(wire.DRAFTS).number, resets: dice.chance(), receipts: dice.chance() };
}

/** Serves a hostile peer's connection under any profile. */
export function admit({ hub }: Rig, connection: Connection, dice: Dice): void {
  const profile = dice.pick(PROFILES);
  hub.open(connection).then((session) => session && hub.attach(session, { profile, authorizer: AUTHORIZER }));
}

/** A place that a new hostile peer takes whenever the last has been thrown out. */
export interface Seat {
  readonly link?: Pick<MemoryLink, "rate" | "sever">;
  move(rig: Rig, dice: Dice): void;
  leave(): void;
}

class MemorySeat implements Seat {
  link?: MemoryLink;
  #peer?: Hostile;

  move(rig: Rig, dice: Dice): void {
    if (this.#peer) return this.#peer.move();
    const { draft, ...options } = anyLink(dice);
    const link = this.link = memoryLink(rig.clock, {
      ...options,
      protocol: `moqt-${draft}`,
      slice: dice.pick([7, Infinity, Infinity]),
      maxStreams: dice.pick([4, 1000, 1000]),
      streamWindow: dice.pick([500, 1e6, 1e6]),
    });
    admit(rig, link.server, dice);
    this.#peer = new Hostile(link.client, dice);
    link.client.closed.then(() => this.#peer = undefined);
  }

  leave(): void {
    this.link?.client.close(0, "");
  }
}

/** Asks for what the hostile peers publish, so that the hub passes it on, and parses all that comes. */
function witness(peer: Scripted, dice: Dice): void {
  const track = dice.pick(["wild/video", "wild/video", "wild/audio"]);
  const start = { group: id(dice), object: 0 };
  const fill = { descending: false, filter: { kind: "absolute", start } } as const;
  dice.pick([
    () => peer.subscribe(track, { rendezvousTimeout: 5000 }),
    () => peer.subscribe(track, { fill }),
    () => peer.fetch(track, fill),
    () => peer.status(track),
    () => peer.discover("wild"),
  ])();
}

/** Every peer is on an in-memory link. */
export function sessions(dice: Dice): Promise<void> {
  return besideHealthyPeers(dice, {
    seats: [new MemorySeat(), new MemorySeat()],
    connectViewer: (rig) => rig.peer(anyLink(dice)),
  });
}

/** The healthy peers must keep their sessions and lose nothing, and the hub must hold nothing afterwards. */
export async function besideHealthyPeers(
  dice: Dice,
  { seats, connectViewer }: { seats: readonly Seat[]; connectViewer: (rig: Rig) => Scripted },
): Promise<void> {
  const rig = new Rig({ cache: { age: dice.pick([1000, 5000]) } });
  const [source, viewer, onlooker] = [
    rig.peer(anyLink(dice)),
    connectViewer(rig),
    rig.peer(anyLink(dice)),
  ];
  source.onRequest = (request) => request.refuse(wire.RequestCode.DOES_NOT_EXIST);
  const publication = await rig.settled(source.publish("safe/video"));
  const subscription = await rig.settled(viewer.subscribe("safe/video"));
  const sent: string[] = [];

  for (let step = 0; step < STEPS; step++) {
    if (step % 10 === 0) {
      publication.subgroup(step).objects(0, 1).fin();
      sent.push(`${step}/0`, `${step}/1`);
    }
    const seat = dice.pick(seats);
    for (let moves = 1 + dice.below(3); moves > 0; moves--) seat.move(rig, dice);
    if (dice.chance(0.2)) witness(onlooker, dice);
    if (dice.chance(0.01)) seat.link!.sever();
    if (dice.chance(0.02)) seat.link!.rate = dice.pick([0, 2000, Infinity]);
    await rig.settle(dice.chance(0.04) ? dice.pick([600, 3500, 11_000]) : dice.below(6));
  }

  await rig.settle();
  assert.deepEqual([source.closed, viewer.closed, onlooker.closed], [undefined, undefined, undefined]);
  assert.deepEqual(subscription.locations, sent);
  for (const seat of seats) seat.leave();
  viewer.close();
  await rig.drain();
}
