/** One run of `slow-link-websocket`, inside its network namespace. It prints the figures as JSON. */

import { judge, narrow, USUAL_BOUNDS } from "./congestion.ts";
import { NEAR, tunnelTo } from "./tunnel.ts";
import { clientViewer } from "./viewers.ts";

const controller = Deno.args[0]!;

const outcome = await narrow({
  flags: ["--http", `${NEAR}:0`],
  async viewer(stack, { stage, conditions, tracks }) {
    const url = await tunnelTo(stack, { relay: stage.relay, conditions, controller });
    return await clientViewer(await stage.join(url), tracks);
  },
});
console.log(JSON.stringify(judge([outcome], USUAL_BOUNDS)));
