/** Runs in Chromium: subscribes with @moq/net, and notes when each Object was written and when it came. */

import * as Moq from "@moq/net";

/** By track: the publisher's stamp, the time of arrival since the epoch, and the payload's length. */
export const arrivals = {};

async function readGroup(group, times) {
  for (let frame; (frame = await group.readFrame());) {
    const { buffer, byteOffset, length } = frame.payload;
    const written = new DataView(buffer, byteOffset).getFloat64(0);
    times.push([written, performance.timeOrigin + performance.now(), length]);
  }
}

/** A Group whose stream is reset fails after its whole Objects, and the track goes on. */
async function readTrack(subscription, times) {
  for (let group; (group = await subscription.recvGroup());) readGroup(group, times).catch(() => {});
}

export async function watch({ url, fingerprint, tracks }) {
  const serverCertificateHashes = [{ algorithm: "sha-256", value: Uint8Array.fromHex(fingerprint) }];
  const connection = await Moq.Connection.connect(new URL(url), {
    websocket: { enabled: false },
    webtransport: { serverCertificateHashes },
  });
  const broadcast = connection.consume(Moq.Path.from("bench"));
  for (const name of tracks) readTrack(broadcast.subscribe(name), arrivals[name] = []);
}
