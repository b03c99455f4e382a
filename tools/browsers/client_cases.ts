/** What the client library must do against any relay. It uses only the package's `./client`, so that a page can run it. */

import {
  type Client,
  connect,
  type ConnectOptions,
  type ReceivedObject,
  RequestError,
} from "../../lib/client/portable.ts";

/** Where the cases run. */
export interface Place extends ConnectOptions {
  readonly url: string;
}

/** Two clients of one relay, and a namespace that no other case uses. */
interface Pair {
  readonly pub: Client;
  readonly sub: Client;
  readonly room: string;
  readonly place: Place;
}

const encode = (text: string) => new TextEncoder().encode(text);
const textOf = ({ payload }: ReceivedObject) => new TextDecoder().decode(payload);
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));

function expect(actual: unknown, expected: unknown): void {
  const [got, wanted] = [JSON.stringify(actual), JSON.stringify(expected)];
  if (got !== wanted) throw new Error(`got ${got?.slice(0, 200)}, and not ${wanted.slice(0, 200)}`);
}

async function take<T>(items: AsyncIterable<T>, count: number): Promise<T[]> {
  const taken = [];
  for await (const item of items) if (taken.push(item) === count) break;
  return taken;
}

/** A relay that takes no PUBLISH needs the announcement, and may not know of it at once. */
async function track({ pub, sub, room }: Pair, options: Parameters<Client["subscribe"]>[2] = {}) {
  const writer = await pub.publish(room, "t");
  await pub.announce(room);
  for (let tries = 1;; tries++, await sleep(50)) {
    const reader = await sub.subscribe(room, "t", { ordered: true, ...options }).catch((error) => {
      if (tries === 40) throw error;
    });
    if (!reader) continue;
    await pub.demand(writer);
    return { writer, reader };
  }
}

/** The cases that need nothing of a relay beyond forwarding. */
const ANY_RELAY: Record<string, (pair: Pair) => Promise<void>> = {
  async "a track of several Groups arrives in order, and then ends"(pair) {
    const { writer, reader } = await track(pair);
    const reading = Array.fromAsync(reader, textOf);
    for (const text of numbers(30)) {
      if (text.endsWith("0")) writer.nextGroup();
      writer.write(encode(text));
      await sleep(5);
    }
    await writer.end();
    expect(await reading, numbers(30));
  },

  async "an Object that is larger than a stream's window arrives whole"(pair) {
    const { writer, reader } = await track(pair);
    writer.write(new Uint8Array(3_000_000).map((_, index) => index % 251));
    const [{ payload }] = await take(reader, 1) as [ReceivedObject];
    expect([payload.length, payload.every((byte, index) => byte === index % 251)], [3_000_000, true]);
  },

  async "a namespace is seen to come and go"({ pub, sub, room }) {
    const events = sub.namespaces(room)[Symbol.asyncIterator]();
    const withdraw = await pub.announce(`${room}/ünï`);
    expect((await events.next()).value, { namespace: [room, "ünï"], announced: true });
    withdraw();
    expect((await events.next()).value, { namespace: [room, "ünï"], announced: false });
  },

  async "a track that nobody has is refused"({ sub, room }) {
    expect(await sub.subscribe(room, "none").catch((error) => error instanceof RequestError), true);
  },
};

/** The cases that need FETCH, PUBLISH, datagrams or updates. */
const FULL_RELAY: typeof ANY_RELAY = {
  async "more one-message Groups than there are streams all arrive"(pair) {
    const { writer, reader } = await track(pair, { delivery: "reliable" });
    const reading = Array.fromAsync(reader, textOf);
    for (const text of numbers(2000)) {
      writer.nextGroup();
      writer.write(encode(text));
      await writer.ready();
    }
    await writer.end();
    expect(await reading, numbers(2000));
  },

  async "datagrams of about 1,000 bytes arrive"(pair) {
    const { writer, reader } = await track(pair);
    // The relay's path to the subscriber may take a little less than the publisher's.
    const size = Math.min(writer.maxDatagramSize, 1000);
    const timer = setInterval(() => writer.write(new Uint8Array(size), { subgroup: "datagram" }), 5);
    const objects = await take(reader, 20).finally(() => clearInterval(timer));
    expect(
      [size > 900, objects.every((each) => each.payload.length === size && each.subgroup === undefined)],
      [true, true],
    );
  },

  async "FETCH is answered from the publisher's store"({ pub, sub, room }) {
    const rows = numbers(50).map((text, group) => ({ group, object: 0, payload: encode(text) }));
    await pub.publish(room, "t", { store: { largest: rows.at(-1), read: () => rows } });
    const items = await Array.fromAsync(await sub.fetch(room, "t"));
    expect(items.map((item) => "payload" in item && textOf(item)), numbers(50));
  },

  async "a late subscriber begins with the current Group, and a cancelled one harms nothing"(pair) {
    const { writer, reader } = await track(pair);
    for (const text of numbers(3)) writer.write(encode(text));
    await take(reader, 3);
    const late = await pair.sub.subscribe(pair.room, "t", { start: "current-group", ordered: true });
    writer.write(encode("3"));
    expect((await take(late, 4)).map(textOf), numbers(4));
    await writer.end();
  },

  async "a paused subscription goes on when it is resumed"(pair) {
    const { writer, reader } = await track(pair, { paused: true });
    await reader.update({ paused: false });
    const timer = setInterval(() => writer.nextGroup() ?? writer.write(encode("on")), 20);
    expect((await take(reader, 1).finally(() => clearInterval(timer))).map(textOf), ["on"]);
  },

  async "a reconnecting client goes on when its session is lost"({ pub, room, place }) {
    const viewer = await connect(place.url, { ...place, reconnect: true });
    const writer = await pub.publish(room, "t");
    const reading = Array.fromAsync(await viewer.subscribe(room, "t"), textOf);
    const first = viewer.session;
    for (const text of numbers(40)) {
      if (text.endsWith("5")) writer.nextGroup();
      if (text === "12") await first.close();
      writer.write(encode(text));
      await sleep(10);
    }
    while (viewer.session === first) await sleep(10);
    await sleep(500);
    await writer.end();
    expect(await reading, numbers(40));
    await viewer.close();
  },

  async "a refused session ends with the relay's reason"({ place }) {
    const url = new URL(place.url);
    url.search = "?profile=unknown";
    const reason = await connect(url, place).then(
      async ({ closed }) => (await closed).reason,
      (error) => error.message,
    );
    expect(/profile/.test(reason) || reason, true);
  },
};

/** The names of the cases that any relay must pass, and of those that need more. */
export const NAMES = { anyRelay: Object.keys(ANY_RELAY), fullRelay: Object.keys(FULL_RELAY) };

/** Runs one case, and gives the transport that it went over. */
export async function run(name: string, place: Place): Promise<string> {
  const [pub, sub] = await Promise.all([connect(place.url, place), connect(place.url, place)]);
  const room = `room${Math.floor(Math.random() * 1e9)}`;
  const late = Promise.withResolvers<never>();
  const deadline = setTimeout(() => late.reject(new Error("it did not finish")), 25_000);
  try {
    await Promise.race([(ANY_RELAY[name] ?? FULL_RELAY[name]!)({ pub, sub, room, place }), late.promise]);
    return [...new Set([pub.transport, sub.transport])].join();
  } finally {
    clearTimeout(deadline);
    await Promise.all([pub.close(), sub.close()]);
  }
}
