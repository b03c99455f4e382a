/** Every client publishes to every client. */

import assert from "node:assert/strict";
import { readAll, sampleObjects, writeAll } from "./pages.ts";

const TRACK = ["room/alice", "video"];

async function offered(session) {
  await session.offer(...TRACK);
  return session;
}

const PUBLISHERS = {
  "@moq/net at 18": async ({ moqNet }) => offered(await moqNet(18)),
  "@moq/net at 19": async ({ moqNet }) => offered(await moqNet(19)),
  "@moq/net at 20": async ({ moqNet }) => offered(await moqNet(20)),
  "Playa, by PUBLISH_NAMESPACE,": async ({ playa }) => offered(await playa()),
  async "Playa, by PUBLISH,"({ playa }) {
    const session = await playa();
    await session.publish(...TRACK);
    // @moq/net subscribes only to what has been announced.
    await session.announce(TRACK[0]);
    return session;
  },
  async "our client at 22"({ ours }) {
    const client = await ours();
    const writer = await client.publish(...TRACK, { firstGroup: 0 });
    await client.announce(TRACK[0]);
    return { write: (objects) => writeAll(writer, objects), end: () => writer.end() };
  },
};

async function reachesAll(publish, clients) {
  const { moqNet, playa, ours } = clients;
  const publisher = await publish(clients);
  const subscribers = [await moqNet(18), await moqNet(19), await moqNet(20), await playa()];
  // The first waits for the announcement, which Playa does not.
  for (const subscriber of subscribers) await subscriber.subscribe(...TRACK);
  const read = readAll(await (await ours()).subscribe(...TRACK));

  const objects = sampleObjects(3, 4);
  for (let sent = 0; sent < objects.length; sent += 4) {
    await publisher.write(objects.slice(sent, sent + 4));
    await Promise.all(subscribers.map((subscriber) => subscriber.receivedAtLeast(sent + 4)));
  }
  await publisher.end();

  for (const subscriber of subscribers) assert.deepEqual(await subscriber.untilEnd(), objects);
  assert.deepEqual(await read, objects);
}

export const MATRIX_CASES = Object.fromEntries(
  Object.entries(PUBLISHERS).map(([name, publish]) => [
    `${name} reaches @moq/net at 18, 19 and 20, Playa and our client byte for byte`,
    (clients) => reachesAll(publish, clients),
  ]),
);
