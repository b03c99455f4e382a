/**
 * A hub in virtual time, with peers on in-memory links.
 *
 * ```ts ignore
 * rigTest("a subscriber gets what is published", async (rig) => {
 *   const [publisher, subscriber] = [await rig.publisher(), await rig.subscriber()];
 *   publisher.subgroup(0).objects(0, 1).fin();
 *   await rig.settle();
 *   assert.deepEqual(subscriber.locations, ["0/0", "0/1"]);
 * });
 * ```
 */

import assert from "node:assert/strict";
import { configureSync, resetSync } from "@logtape/logtape";
import { type Client, openClient } from "../../lib/client/mod.ts";
import { type CacheBounds, DEFAULT_CACHE, type DeliveryObserver, Hub } from "../../lib/hub/mod.ts";
import type { Limits } from "../../lib/limits.ts";
import { type ShapeProfile, UNSHAPED } from "../../lib/shape/mod.ts";
import type { Connection } from "../../lib/transport/connection.ts";
import { type MemoryLink, memoryLink, type MemoryLinkOptions } from "./network/link.ts";
import { VirtualClock } from "./network/virtual_clock.ts";
import type { Params, SetupOptions, Token, TrackProperties } from "../../lib/wire/mod.ts";
import { Scripted } from "./scripted.ts";
import type { Exchange } from "./scripted_request.ts";

/** The track of {@linkcode Rig.publisher} and {@linkcode Rig.subscriber}, in the namespace `live`. */
export const TRACK = "live/video";

/** How a peer is connected and served. */
export interface PeerOptions extends MemoryLinkOptions {
  /** Default 22. */
  readonly draft?: number;
  /** Default `/`. */
  readonly path?: string;
  /** Default `UNSHAPED`. */
  readonly profile?: ShapeProfile;
  /** Told of what is held or dropped on the way to the peer. */
  readonly observer?: DeliveryObserver;
  /** What a scripted peer calls itself in SETUP. */
  readonly implementation?: string;
  /** What a scripted peer says of its resets in SETUP. */
  readonly saysResets?: number;
  /** What a scripted peer presents in SETUP. */
  readonly tokens?: readonly Token[];
  /** The options of other people's extensions in a scripted peer's SETUP. */
  readonly foreign?: SetupOptions["foreign"];
}

/** The hub's cache, and the defaults of every peer. */
export interface RigOptions extends PeerOptions {
  readonly cache?: Partial<CacheBounds>;
  readonly limits?: Partial<Limits>;
  readonly publisherGrace?: number;
  readonly standby?: readonly string[][];
}

export class Rig {
  readonly clock: VirtualClock = new VirtualClock();
  readonly hub: Hub;
  /** Whether links have resets unless a peer says otherwise. */
  readonly resets: boolean;
  /** Takes the relay's end of each new link, in place of the hub. */
  admit?: (connection: Connection) => void;
  readonly #options: RigOptions;
  readonly #links = new Map<Scripted | Client, MemoryLink>();

  constructor(options: RigOptions = {}) {
    this.hub = new Hub({ ...options, clock: this.clock });
    this.resets = options.resets ?? true;
    this.#options = options;
  }

  /** Moves time on, by default for several round trips. */
  settle(ms = 20): Promise<void> {
    return this.clock.advance(ms);
  }

  /** Connects a scripted peer, which can be used at once. */
  peer(options: PeerOptions = {}): Scripted {
    const { link, path, implementation, saysResets: resets, tokens, foreign } = this.#dial(options);
    const peer = new Scripted(link.client, { path, implementation, resets, tokens, foreign });
    this.#links.set(peer, link);
    return peer;
  }

  /** Connects a library client. Wait for its promises with `clock.run`. */
  async client(options: PeerOptions = {}): Promise<Client> {
    const { link, path = "/" } = this.#dial(options);
    const url = new URL(`moqt://relay.test${path}`);
    const client = await this.clock.run(openClient(link.client, { clock: this.clock, url }));
    this.#links.set(client, link);
    return client;
  }

  /** A peer's link, to slow or sever it. */
  link(peer: Scripted | Client): MemoryLink {
    return this.#links.get(peer)!;
  }

  /** A new peer's PUBLISH of {@linkcode TRACK}, settled. */
  publisher(params?: Params, options?: PeerOptions & { properties?: TrackProperties }): Promise<Exchange> {
    return this.settled(this.peer(options).publish(TRACK, params, options?.properties));
  }

  /** A new peer's SUBSCRIBE to {@linkcode TRACK}, settled. */
  subscriber(params?: Params, options?: PeerOptions): Promise<Exchange> {
    return this.settled(this.peer(options).subscribe(TRACK, params));
  }

  /** A new peer that has announced the namespace and accepts every SUBSCRIBE, until `onRequest` is replaced. */
  async announcer(namespace = "live", options?: PeerOptions): Promise<Scripted> {
    const peer = this.peer(options);
    peer.onRequest = (request) => request.accept();
    await this.settled(peer.announce(namespace));
    return peer;
  }

  /** Gives `value` back once things have settled. */
  async settled<T>(value: T): Promise<T> {
    await this.settle();
    return value;
  }

  /** Disconnects everyone, lets the cache age out, and asserts that the hub holds nothing. */
  async drain(): Promise<void> {
    for (const { client } of this.#links.values()) client.close(0, "");
    await this.settle((this.#options.cache?.age ?? DEFAULT_CACHE.age) + 6000);
    const { peers, scopes, cache } = this.hub;
    assert.deepEqual(
      { peers: peers.size, scopes: [...scopes.keys()], cached: cache.bytes, timers: this.clock.pending },
      { peers: 0, scopes: [], cached: 0, timers: 0 },
    );
  }

  #dial(own: PeerOptions): PeerOptions & { link: MemoryLink } {
    const options = { ...this.#options, ...own };
    const link = memoryLink(this.clock, { protocol: `moqt-${options.draft ?? 22}`, ...options });
    const served = { profile: options.profile ?? UNSHAPED, observer: options.observer };
    if (this.admit) this.admit(link.server);
    else this.hub.open(link.server).then((session) => session && this.hub.attach(session, served));
    return { ...options, link };
  }
}

type Body = (rig: Rig) => Promise<void>;

/** A test on a fresh rig. It also fails if an error is logged, or if the hub cannot be drained afterwards. */
export function rigTest(name: string, body: Body, options?: RigOptions): void {
  Deno.test(name, async () => {
    const errors: unknown[] = [];
    configureSync({
      reset: true,
      sinks: { errors: ({ properties, rawMessage }) => errors.push(properties.error ?? rawMessage) },
      loggers: [["sluice"], ["logtape", "meta"]].map((category) => (
        { category, sinks: ["errors"], lowestLevel: "error" }
      )),
    });
    try {
      const rig = new Rig(options);
      await body(rig);
      await rig.drain();
    } finally {
      resetSync();
      // A logged error is the likelier cause, so it takes the place of any failed assertion.
      assert.ifError(errors[0]);
    }
  });
}

/** As {@linkcode rigTest}, once on links with resets and once on links without. */
export function rigTestBothWays(name: string, body: Body, options?: RigOptions): void {
  rigTest(`${name}, with resets`, body, { ...options, resets: true });
  rigTest(`${name}, without resets`, body, { ...options, resets: false });
}
