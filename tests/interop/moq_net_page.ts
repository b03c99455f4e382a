/** Runs in Chromium: publishes and subscribes with @moq/net. Payloads cross to the test as hex. */

import * as Moq from "@moq/net";

let connection;
let track;
let group;
let reading;

/** What the subscription has received, as `[group, object, hex]`. */
export const received = [];

export async function connect(url) {
  connection = await Moq.Connection.connect(new URL(url), { websocket: { enabled: false } });
  return connection.version;
}

export function publish(namespace, name) {
  const broadcast = new Moq.Broadcast.Producer();
  track = broadcast.createTrack(name);
  connection.publish(Moq.Path.from(namespace), broadcast);
}

/** Adds Objects to the open Group, or to a new one. */
export function write(payloads) {
  group ??= track.appendGroup();
  for (const hex of payloads) {
    group.writeFrame({ payload: Uint8Array.fromHex(hex), timestamp: Moq.Time.Timestamp.now() });
  }
}

export function endGroup() {
  group.close();
  group = undefined;
}

export function endTrack() {
  track.close();
}

async function readGroup(incoming) {
  for (let frame, object = 0; (frame = await incoming.readFrame()); object++) {
    received.push([incoming.sequence, object, frame.payload.toHex()]);
  }
}

/** Waits for the namespace to be announced, and subscribes. The package does not tell when that is accepted. */
export async function subscribe(namespace, name) {
  const announcements = connection.announced();
  while ((await announcements.next()).path !== namespace);
  const subscription = connection.consume(Moq.Path.from(namespace)).subscribe(name);
  reading = (async () => {
    const groups = [];
    for (let incoming; (incoming = await subscription.recvGroup());) groups.push(readGroup(incoming));
    await Promise.all(groups);
  })();
}

/** Everything that came, once the track has ended cleanly. */
export async function untilEnd() {
  await reading;
  return received.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]);
}
