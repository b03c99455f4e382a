/** The npm package's entry for browsers: `lib/client/portable.ts` without its way to Deno's transports. */

import { type Connect, connector } from "../../../lib/client/connect.ts";
import { dialFromBrowser } from "../../../lib/transport/browser/dial.ts";

export * from "../../../lib/client/api.ts";

/** Connects to a relay by WebTransport or WebSocket. */
export const connect: Connect = connector({
  dial: dialFromBrowser,
  loadPublisher: async () => (await import("../../../lib/client/publisher.ts")).Publisher,
});
