/** Many subscriptions to one track. */

import { whole } from "../benchmark.ts";
import type { Input } from "./input.ts";
import { accepted, answered, objectsOf, publication, reach, spread, times } from "./steps.ts";

const TRACK = "abuse/track";

export const subscriptions: Input = {
  description: "three sessions subscribe to one track N times each, and it gets one Object of 8 bytes",
  size: 1500,
  ceiling: "--max-requests",
  async run(scene, size) {
    const source = await publication(scene, TRACK);
    const peers = await Promise.all(times(3, () => scene.peer()));
    await accepted(peers.flatMap((peer) => times(size, () => peer.subscribe(TRACK))));
    source.subgroup(0).object(0, "8 bytes.").fin();
    return [whole("Subscriptions served", await reach(3 * size, () => objectsOf(peers)))];
  },
};

export const waiting: Input = {
  description: "N subscribers wait for one track, and then its publisher comes",
  size: 10_000,
  ceiling: "the time that its client takes",
  async run(scene, size) {
    const requests = await spread(
      scene,
      size,
      (peer) => peer.subscribe(TRACK, { rendezvousTimeout: 120_000 }),
    );
    // The answer to a later request shows that the relay has got through a session's SUBSCRIBEs.
    const peers = [...new Set(requests.map(({ peer }) => peer))];
    await answered(peers.map((peer) => peer.status("abuse/none")), 90_000);
    await publication(scene, TRACK);
    await answered(requests);
    return [
      whole("Subscriptions accepted", requests.filter((one) => one.last("SUBSCRIBE_OK")).length / size),
    ];
  },
};
