/** Hostile peers on WebSockets, who abuse QMux as well as MoQT, beside a healthy viewer on another. */

import assert from "node:assert/strict";
import type { Clock } from "../../lib/clock.ts";
import { type Limits, limitsOf } from "../../lib/limits.ts";
import { UNSHAPED } from "../../lib/shape/mod.ts";
import { WebSocketConnection } from "../../lib/transport/websocket/connection.ts";
import { subprotocolsOf } from "../../lib/transport/websocket/protocols.ts";
import { MAX_MESSAGE } from "../../lib/transport/websocket/socket.ts";
import * as wire from "../../lib/wire/mod.ts";
import type { Rig } from "../support/rig.ts";
import { Scripted, trackOf } from "../support/scripted.ts";
import type { Dice } from "./dice.ts";
import { Hostile } from "./hostile.ts";
import { join, mutate } from "./mutate.ts";
import { anyFrame, parameters, streamFrame } from "./qmux_samples.ts";
import { admit, besideHealthyPeers, type Seat } from "./sessions.ts";
import { SocketDouble } from "./socket_double.ts";

/** By then a peer's SETUP has left. With its name spoilt, the relay would speak another dialect than the peer reads. */
const SETUP_MS = 5;

/** A turn of the real event loop could take any span of virtual time, and a case would not replay. */
function yielding(clock: Clock): Clock {
  return {
    now: () => clock.now(),
    after: (ms, callback) => clock.after(ms, callback),
    yield: (callback) => clock.after(0, callback),
  };
}

/** A WebSocket of any version and draft, with the relay's connection on one end. */
class Link {
  readonly draft: wire.Draft;
  readonly server: WebSocketConnection;
  /** The peer's end. */
  readonly socket: SocketDouble;
  readonly #relayEnd: SocketDouble;
  readonly #settled;
  #ended = false;

  constructor({ clock }: Rig, dice: Dice, limits?: Limits) {
    this.draft = dice.pick(wire.DRAFTS);
    const subprotocol = dice.pick(subprotocolsOf([wire.protocolOf(this.draft)]));
    this.#settled = {
      clock: yielding(clock),
      subprotocol,
      scheme: "ws",
      remoteHost: "192.0.2.1",
      path: "/",
    } as const;
    [this.socket, this.#relayEnd] = SocketDouble.pair(clock);
    this.server = new WebSocketConnection(this.#relayEnd, { ...this.#settled, isServer: true, limits });
    this.server.closed.then(() => this.#ended = true);
  }

  /** Whether the relay has let go of both the connection and its socket. */
  get released(): boolean {
    return this.#ended && this.#relayEnd.closed;
  }

  /** At any finite rate, the peer reads nothing. */
  set rate(rate: number) {
    this.#relayEnd.setStalled(rate < Infinity);
  }

  sever(): void {
    this.socket.cut("severed");
  }

  /** Puts a connection on the peer's end. */
  dial(streams?: number): WebSocketConnection {
    const limits = limitsOf({ streams });
    return new WebSocketConnection(this.socket, { ...this.#settled, isServer: false, limits });
  }
}

/** What arrives in place of a record: it is mutated, lost, repeated, or joined by other frames. */
function spoil(dice: Dice, record: Uint8Array): Uint8Array[] {
  const copies = (most: number) => Array<Uint8Array>(2 + dice.below(most)).fill(record);
  return dice.pick<() => Uint8Array[]>([
    () => [mutate(dice, record)],
    () => [],
    () => copies(dice.pick([3, 300])),
    () => [join(copies(Math.min(300, MAX_MESSAGE / (record.length + 1))))],
    () => [join([record, anyFrame(dice)])],
    () => [anyFrame(dice), record, new Uint8Array(0)],
  ])();
}

/** A peer that makes MoQT moves on a real connection, some of whose records are spoilt on their way. */
function hostilePeer(link: Link, { clock }: Rig, dice: Dice): () => void {
  const malice = dice.pick([0, 0.03, 0.2]);
  const peer = new Hostile(link.dial(dice.pick([4, 1000, 1000])), dice);
  clock.after(SETUP_MS, () => {
    link.socket.tamper = (record) => dice.chance(malice) ? spoil(dice, record) : [record];
  });
  return () => peer.move();
}

/** A peer that subscribes under odd transport parameters, and then sends any frames, pings and pongs. */
function rawPeer({ socket, draft }: Link, dice: Dice): () => void {
  const send = (record: Uint8Array, malice: number) => {
    for (const each of dice.chance(malice) ? spoil(dice, record) : [record]) socket.send(each);
  };
  const subscribe = { kind: "SUBSCRIBE", id: 0, track: trackOf("safe/video"), params: {} } as const;
  send(parameters(dice), 0.15);
  send(streamFrame(2, wire.encodeMessage({ kind: "SETUP" }, draft)), 0.05);
  send(streamFrame(0, wire.encodeMessage(subscribe, draft)), 0.05);
  return () => {
    if (dice.chance(0.9)) send(anyFrame(dice), 0.3);
    else socket[dice.pick(["ping", "pong"])](dice.bytes(8));
  };
}

class WebSocketSeat implements Seat {
  readonly links: Link[] = [];
  #move?: () => void;

  get link(): Link | undefined {
    return this.links.at(-1);
  }

  move(rig: Rig, dice: Dice): void {
    if (this.link && !this.link.socket.closed) return this.#move!();
    const limits = limitsOf({
      streams: dice.maybe(() => 4, 0.2),
      wasteRate: dice.maybe(() => 5, 0.2),
      pendingBytes: dice.maybe(() => 4000, 0.2),
      unreadBytes: dice.maybe(() => 500, 0.2),
    });
    const link = new Link(rig, dice, limits);
    this.links.push(link);
    admit(rig, link.server, dice);
    this.#move = dice.chance(0.6) ? hostilePeer(link, rig, dice) : rawPeer(link, dice);
  }

  leave(): void {
    this.link?.socket.close(1000, "");
  }
}

/** As a case of `sessions`. Afterwards every one of the relay's connections and sockets must have ended too. */
export async function websocket(dice: Dice): Promise<void> {
  const seats = [new WebSocketSeat(), new WebSocketSeat()];
  const connectViewer = (rig: Rig) => {
    const link = new Link(rig, dice);
    rig.hub.open(link.server).then((session) => rig.hub.attach(session!, { profile: UNSHAPED }));
    return new Scripted(link.dial());
  };
  await besideHealthyPeers(dice, { seats, connectViewer });
  assert.ok(seats.flatMap(({ links }) => links).every(({ released }) => released), "a connection is held");
}
