import assert from "node:assert/strict";
import { BrowserConnection } from "../../lib/transport/browser/connection.ts";

for (const suffix of ["HighWaterMark", "MaxBufferedDatagrams"]) {
  Deno.test(`A browser that sizes its datagram queues by ${suffix} is given room for a burst`, () => {
    const names = [`incoming${suffix}`, `outgoing${suffix}`];
    const datagrams = { readable: new ReadableStream(), writable: new WritableStream() };
    for (const name of names) datagrams[name] = 1;
    const transport = {
      datagrams,
      incomingUnidirectionalStreams: new ReadableStream(),
      incomingBidirectionalStreams: new ReadableStream(),
      closed: Promise.resolve({}),
    };
    new BrowserConnection(transport, { url: new URL("https://localhost"), protocol: "moqt-22" });
    assert.deepEqual(names.map((name) => datagrams[name]), [1024, 1024]);
  });
}
