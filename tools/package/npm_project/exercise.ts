/** Uses each part of the client once. It runs in a page that Vite has built, and on Node. */

import { connect, RequestCode, RequestError } from "@sluice/moqt/client";

const bytes = (text: string) => new TextEncoder().encode(text);
const text = (payload: Uint8Array) => new TextDecoder().decode(payload);

/** Publishes under `room`, reads that back through the relay, and tells what it saw. */
export async function exercise(url: string, room: string): Promise<Record<string, unknown>> {
  const sender = await connect(url, { reconnect: true });
  const receiver = await connect(url);
  const old = { group: 1, object: 0, payload: bytes("stored") };
  const writer = await sender.publish(room, "chat", { store: { largest: old, read: () => [old] } });
  const withdraw = await sender.announce(room);
  let announced;
  for await (const { namespace } of receiver.namespaces(room)) {
    announced = namespace;
    break;
  }

  const reader = await receiver.subscribe(room, "chat", { delivery: "reliable" });
  const fetched = [];
  for await (const item of await receiver.fetch(room, "chat", { to: old, descending: true })) {
    fetched.push("payload" in item ? text(item.payload) : item.missing);
  }
  for (let count = 0; count < 200; count++) {
    writer.write(bytes(String(count)));
    if (count % 10 === 9) writer.nextGroup();
    await writer.ready();
  }
  await writer.end();
  const live = [];
  for await (const { payload } of reader) live.push(Number(text(payload)));

  const refused = await receiver.subscribe("nobody", "chat")
    .catch((error) => error instanceof RequestError && error.code === RequestCode.DOES_NOT_EXIST);
  withdraw();
  await Promise.all([sender.close(), receiver.close()]);
  return { transport: receiver.transport, announced, fetched, live, refused };
}

/** Has a store fail, which the client reports on the console. */
export async function failStore(url: string, room: string): Promise<void> {
  const [sender, receiver] = [await connect(url), await connect(url)];
  const read = () => {
    throw new Error("the disk is gone");
  };
  await sender.publish(room, "chat", { store: { largest: { group: 1, object: 0 }, read } });
  for await (const _ of await receiver.fetch(room, "chat"));
  await Promise.all([sender.close(), receiver.close()]);
}
