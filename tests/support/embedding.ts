/** What an application that embeds a relay does, for tests. */

import assert from "node:assert/strict";
import { Inbox } from "../../lib/inbox.ts";
import { type HandlerOptions, type Relay, type RelayOptions, startRelay } from "../../lib/mod.ts";

/** A relay with no port, mounted in an application that answers all else with `app`. */
export async function mountedRelay(options: RelayOptions = {}, mounting: HandlerOptions = {}) {
  const relay = await startRelay({ listen: false, ...options });
  const handler = relay.handler(mounting);
  const server = Deno.serve(
    { hostname: "127.0.0.1", port: 0, onListen() {} },
    (request, info) => handler(request, info) ?? new Response("app"),
  );
  const host = `127.0.0.1:${server.addr.port}`;
  return Object.assign(relay, {
    ws: `ws://${host}`,
    http: `http://${host}`,
    async [Symbol.asyncDispose]() {
      await relay.close();
      await server.shutdown();
    },
  });
}

/** The relay's events of these types, to be taken one at a time, each with its `handle` if it has one. */
export function eventsOf(relay: Relay, ...types) {
  const inbox = new Inbox();
  for (const type of types) relay.on(type, (event, handle) => inbox.push({ ...event, handle }));
  return inbox;
}

/** Proves that a track flows from one client to another, and gives its writer and its reader's iterator. */
export async function assertFlows(publisher, subscriber, namespace = "room") {
  const writer = await publisher.publish(namespace, "chat");
  const objects = (await subscriber.subscribe(namespace, "chat"))[Symbol.asyncIterator]();
  writer.write(new TextEncoder().encode("hello"));
  assert.equal(new TextDecoder().decode((await objects.next()).value.payload), "hello");
  return { writer, objects };
}
