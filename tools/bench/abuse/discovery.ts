/** Many namespaces, and those who watch them. */

import type { Exchange } from "../../../tests/support/scripted_request.ts";
import { whole } from "../benchmark.ts";
import { type Input, TIGHT } from "./input.ts";
import { accepted, reach, spread, times } from "./steps.ts";

const WATCHERS = 100;

/** Starts counting a request's messages of one kind, and keeps none of its messages. */
function counter(request: Exchange, kind: string): () => number {
  let count = 0;
  request.onMessage = (message) => {
    if (message.kind === kind) count++;
    request.messages.length = 0;
  };
  return () => count;
}

export const watchers: Input = {
  description: `${WATCHERS} sessions ask at once for N namespaces`,
  size: 5000,
  ceiling: "the time that five million messages take",
  bounds: TIGHT,
  async run(scene, size) {
    await accepted(await spread(scene, size, (peer, index) => peer.announce(`abuse/n${index}`)));
    const peers = await Promise.all(times(WATCHERS, () => scene.peer()));
    const counts = peers.map((peer) => counter(peer.discover("abuse"), "NAMESPACE"));
    const told = () => counts.reduce((sum, count) => sum + count(), 0);
    return [whole("Namespaces told", await reach(WATCHERS * size, told))];
  },
};

export const prefixUpdates: Input = {
  description: "N updates at once move a watcher's prefix away from 1,500 namespaces and back",
  size: 60,
  ceiling: "--max-request-updates",
  bounds: TIGHT,
  async run(scene, size) {
    await accepted(await spread(scene, 1500, (peer, index) => peer.announce(`abuse/n${index}`)));
    const watcher = (await scene.peer()).discover("abuse");
    await accepted([watcher]);
    const answers = counter(watcher, "REQUEST_OK");
    times(size, (index) => watcher.update({ prefix: [index % 2 === 0 ? "elsewhere" : "abuse"] }));
    return [whole("Updates answered", await reach(size, answers))];
  },
};
