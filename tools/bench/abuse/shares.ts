/** What all clients share, and one client might use up. */

import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { DEFAULT_LIMITS } from "../../../lib/limits.ts";
import { transportOptions } from "../../../lib/transport/quic/connection.ts";
import type { Trust } from "../../../lib/transport/trust.ts";
import { RequestCode } from "../../../lib/wire/mod.ts";
import { under, whole } from "../benchmark.ts";
import type { Input } from "./input.ts";
import { accepted, answered, reach, times } from "./steps.ts";

/** How many connections are made at a time. */
const BATCH = 20;

const PER_ADDRESS = 20;
const REQUEST_RATE = 100;

export const unreadLog: Input = {
  description: "N sessions come and go while nobody reads the relay's standard error",
  size: 200,
  setting: "unread-log",
  async run(scene, size) {
    for (let made = 0; made < size; made += BATCH) {
      const peers = await Promise.all(times(BATCH, () => scene.peer()));
      await answered(peers.map((peer) => peer.status("abuse/none")));
      for (const peer of peers) peer.close();
    }
    return [];
  },
};

export const linkRequests: Input = {
  description: "a viewer of an edge waits for N unknown tracks, and another asks for ten that exist",
  size: DEFAULT_LIMITS.requests,
  ceiling: "--max-requests",
  setting: "edge",
  async run(scene, size) {
    const [source, greedy, other] = [await scene.peer(scene.origin), await scene.peer(), await scene.peer()];
    await accepted(times(10, (index) => source.publish(`real/t${index}`)));
    times(size, (index) => greedy.subscribe(`abuse/t${index}`, { rendezvousTimeout: 60_000 }));
    // Nothing tells a viewer when the edge has passed its requests on.
    await sleep(2000);
    const requests = times(10, (index) => other.subscribe(`real/t${index}`));
    const served = () => requests.filter((request) => request.last("SUBSCRIBE_OK")).length;
    return [whole("The other viewer's tracks served", await reach(requests.length, served, 5000))];
  },
};

export const idleConnections: Input = {
  description: `N HTTP/3 connections stay idle, from an address that may have ${PER_ADDRESS} sessions`,
  size: 100,
  flags: ["--max-sessions-per-address", String(PER_ADDRESS)],
  async run({ relay, stack }, size) {
    const value = Uint8Array.from(Buffer.from(relay.fingerprint, "hex"));
    const trust: Trust = { serverCertificateHashes: [{ algorithm: "sha-256", value }] };
    const endpoint = new Deno.QuicEndpoint({ hostname: "127.0.0.1" });
    stack.defer(() => endpoint.close());
    const address = { hostname: "127.0.0.1", port: Number(new URL(relay.moqt).port) };
    const options = { ...transportOptions({ maxStreams: 10 }), ...trust, ...address, endpoint };
    const open = new Set<Deno.QuicConn>();
    const idle = async () => {
      const conn = await Deno.connectQuic<false>({ ...options, alpnProtocols: ["h3"] });
      open.add(conn);
      await conn.closed.finally(() => open.delete(conn)).catch(() => {});
    };
    for (let made = 0; made < size; made += BATCH) {
      await Promise.race([Promise.allSettled(times(BATCH, idle)), sleep(60)]);
    }
    await sleep(1000);
    return [under(PER_ADDRESS + 1, { name: "Connections left open", value: open.size, unit: "" })];
  },
};

export const sessionRequests: Input = {
  description: `a session that may make ${REQUEST_RATE} requests a second makes N under .session`,
  size: 1000,
  flags: ["--max-request-rate", String(REQUEST_RATE)],
  async run(scene, size) {
    const peer = await scene.peer();
    const began = performance.now();
    let served = 0;
    // A relay may refuse the excess, close the session, or read no faster than the rate.
    for (let made = 0; made < size && !peer.closed && performance.now() - began < 8000; made += 250) {
      const requests = times(250, () => peer.status(".session/none"));
      await answered(requests);
      served += requests.filter(({ refusal }) => refusal === RequestCode.DOES_NOT_EXIST).length;
    }
    const allowed = REQUEST_RATE * (2 + (performance.now() - began) / 1000);
    return [
      under(101, { name: "Served, of what the rate allows", value: 100 * served / allowed, unit: "%" }),
    ];
  },
};
