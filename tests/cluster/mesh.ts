/** Relays in virtual time, joined by in-memory links and an in-memory directory. */

import assert from "node:assert/strict";
import { configureSync, resetSync } from "@logtape/logtape";
import { openClient } from "../../lib/client/mod.ts";
import { Cluster, MemoryDirectory, ThreadNetwork } from "../../lib/cluster/mod.ts";
import { Hub } from "../../lib/hub/mod.ts";
import { drain } from "../../lib/relay/drain.ts";
import { Acceptor } from "../../lib/relay/acceptor.ts";
import { shippedProfiles } from "../../lib/shape/mod.ts";
import { memoryLink } from "../support/network/link.ts";
import { VirtualClock } from "../support/network/virtual_clock.ts";
import { Scripted } from "../support/scripted.ts";
import { pipesFor } from "./pipes.ts";

/** One relay, which is reached as `moqt://NAME`, or with a `place` one of its threads. */
export class MeshRelay {
  /** The links that other relays have made to it. */
  relayLinks = [];
  /** Whether it answers when it is dialled. */
  reachable = true;
  dialled = 0;
  /** How links to it differ from the mesh's others. */
  port = {};

  constructor(mesh, name, { upstream, clustered, standby, publisherGrace, place, ...options }) {
    this.mesh = mesh;
    this.name = name;
    this.hub = new Hub({
      clock: mesh.clock,
      cache: options.cache,
      limits: options.limits,
      standby,
      publisherGrace,
    });
    this.directory = new MemoryDirectory(clustered ? mesh.members : undefined);
    const dial = ({ url }) => mesh.dial(url);
    upstream &&= new URL(upstream);
    const cluster = place?.index
      ? undefined
      : new Cluster(this.hub, { directory: this.directory, dial, upstream });
    this.cluster = place ? new ThreadNetwork(this.hub, { ...place, cluster, clustered, upstream }) : cluster;
    this.acceptor = new Acceptor(this.hub, { shipped: shippedProfiles(), ...options, nodes: this.cluster });
    this.cluster.join({ url: `moqt://${name}`, fingerprint: "" });
  }

  /** How many subscriptions it serves to other relays. */
  get relayed() {
    const relays = [...this.hub.peers].filter(({ session }) => session.peerIsRelay);
    return relays.reduce((sum, { subscriptions }) => sum + subscriptions.size, 0);
  }

  link() {
    const link = memoryLink(this.mesh.clock, {
      resets: this.mesh.resets,
      maxStreams: this.mesh.maxStreams,
      ...this.port,
    });
    this.mesh.links.push(link);
    this.acceptor.admit(link.server);
    return link;
  }

  peer(setup = {}) {
    return new Scripted(this.link().client, setup);
  }

  client(path = "/") {
    const { clock } = this.mesh;
    return clock.run(openClient(this.link().client, { clock, url: new URL(`moqt://${this.name}${path}`) }));
  }

  /** Silences its links to other relays, and takes no new ones. */
  cutOff() {
    this.reachable = false;
    this.sever();
  }

  /** Silences the links that other relays have made to it. */
  sever() {
    for (const link of this.relayLinks.splice(0)) link.sever();
  }

  async drain(options = {}) {
    this.cluster.describe({ draining: true });
    await drain(this.hub, this.acceptor, options);
    await this.close();
  }

  close() {
    this.reachable = false;
    this.closed = true;
    return Promise.all([this.cluster.close(), this.hub.close()]);
  }
}

export class Mesh {
  clock = new VirtualClock();
  members = new Set();
  relays = new Map();
  links = [];
  all = [];

  constructor(resets) {
    this.resets = resets;
  }

  relay(name, options = {}) {
    const relay = new MeshRelay(this, name, options);
    this.relays.set(name, relay);
    this.all.push(relay);
    return relay;
  }

  /** The threads of one relay. Other relays' links land on each in turn, from the last. */
  threads(name, count, { delay, ...options } = {}) {
    const places = pipesFor(this.clock, count, delay);
    const threads = places.map((place) => new MeshRelay(this, name, { ...options, place }));
    const relayLinks = [];
    let turn = 0;
    for (const thread of threads) thread.relayLinks = relayLinks;
    this.relays.set(name, {
      relayLinks,
      reachable: true,
      link: () => threads.at(-1 - turn++ % count).link(),
    });
    this.all.push(...threads);
    return Object.assign(threads, { pipes: places[0].pipes.links, relayLinks });
  }

  /** A relay that is not Sluice, whose `onRequest` hears what its links ask. */
  foreign(name) {
    const relay = {
      relayLinks: [],
      reachable: true,
      link: () => {
        const link = memoryLink(this.clock, { resets: this.resets });
        const peer = new Scripted(link.server);
        peer.onRequest = (request) => relay.onRequest(request);
        return link;
      },
    };
    this.relays.set(name, relay);
    return relay;
  }

  nodes(...names) {
    return names.map((name) => this.relay(name, { clustered: true }));
  }

  dial({ host }) {
    const relay = this.relays.get(host);
    relay.dialled++;
    if (!relay.reachable) return Promise.reject(new Error(`cannot connect to ${host}`));
    const link = relay.link();
    relay.relayLinks.push(link);
    return Promise.resolve(link.client);
  }

  async settled(value, ms = 50) {
    await this.clock.advance(ms);
    return value;
  }

  /** Disconnects the clients, and asserts that the relays then let go of everything, each other included. */
  async drain() {
    const relayed = this.all.flatMap(({ relayLinks }) => relayLinks);
    for (const link of this.links) if (!relayed.includes(link)) link.client.close(0, "");
    await this.clock.advance(70_000);
    for (const { name, hub, cluster } of this.all.filter(({ closed }) => !closed)) {
      const held = {
        peers: hub.peers.size,
        scopes: [...hub.scopes.keys()],
        cached: hub.cache.bytes,
        links: cluster.links,
      };
      assert.deepEqual({ name, ...held }, { name, peers: 0, scopes: [], cached: 0, links: 0 });
    }
    assert.equal(this.clock.pending, 0);
  }
}

/** Runs `body` on a fresh mesh. It rejects if an error is logged or anything is left behind. */
export async function onMesh(resets, body, jitter = 0.5) {
  const { random } = Math;
  // Backoff is the only chance in a mesh.
  Math.random = () => jitter;
  const errors = [];
  const loggers = [["sluice"], ["logtape", "meta"]].map((category) => ({
    category,
    sinks: ["errors"],
    lowestLevel: "error",
  }));
  configureSync({
    reset: true,
    sinks: { errors: ({ properties }) => errors.push(properties.error) },
    loggers,
  });
  try {
    const mesh = new Mesh(resets);
    await body(mesh);
    await mesh.drain();
  } finally {
    Math.random = random;
    resetSync();
    assert.ifError(errors[0]);
  }
}

/** A test on a fresh mesh, with resets and without. */
export function meshTest(name, body) {
  for (const resets of [true, false]) {
    Deno.test(`${name}, ${resets ? "with" : "without"} resets`, () => onMesh(resets, body));
  }
}

/** Writes Objects 100 ms apart, five to a Group, to each writer, and returns their Locations. */
export async function play(mesh, writers, count) {
  const written = [];
  for (let index = 0; index < count; index++) {
    const [{ group, object }] = [writers].flat().map((writer) => writer.write(Uint8Array.of(1)));
    written.push(`${group}/${object}`);
    if (object === 4) { for (const writer of [writers].flat()) writer.nextGroup(); }
    await mesh.clock.advance(100);
  }
  return written;
}

/** The Locations of the Objects proper that a scripted subscription has got, in order. */
export function received({ streams }) {
  return streams
    .flatMap(({ header, objects }) =>
      objects.filter(({ body }) => body.status === 0).map(({ id }) => [header.group, id])
    )
    .sort(([a, b], [c, d]) => a - c || b - d)
    .map((location) => location.join("/"));
}

/** The namespaces that a scripted discovery has been told of, as `+a/b` and `-a/b`. */
export function told({ messages }) {
  return messages.filter(({ suffix }) => suffix).map(({ kind, suffix }) =>
    (kind === "NAMESPACE" ? "+" : "-") + suffix.join("/")
  );
}

/** A library client's track `live/video`, from Group 0. */
export async function publish(relay, options = {}) {
  const client = await relay.client(options.path);
  const writer = await relay.mesh.clock.run(client.publish("live", "video", { firstGroup: 0, ...options }));
  return Object.assign(writer, { client });
}
