/** Steps that several inputs share. */

import { setTimeout as sleep } from "node:timers/promises";
import type { Scripted } from "../../../tests/support/scripted.ts";
import type { Exchange } from "../../../tests/support/scripted_request.ts";
import type { Scene } from "./input.ts";

/** How many requests an input makes on one session, which is within the default limits. */
const A_SESSION = 1500;

/** How long a count may stand still before the rest is given up. */
const PATIENCE_MS = 10_000;

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

/** Waits until `count` reaches `goal` or has stopped rising, and gives the share of the goal that it reached. */
export async function reach(goal: number, count: () => number, patience = PATIENCE_MS): Promise<number> {
  let [reached, since] = [count(), performance.now()];
  while (reached < goal && performance.now() - since < patience) {
    await sleep(10);
    const now = count();
    if (now > reached) [reached, since] = [now, performance.now()];
  }
  return Math.min(reached / goal, 1);
}

/** Waits until every request has been answered or has ended. Throws if the relay leaves some waiting. */
export async function answered(requests: readonly Exchange[], patience?: number): Promise<void> {
  let next = 0;
  const share = await reach(requests.length, () => {
    while (requests[next]?.messages.length || requests[next]?.end) next++;
    return next;
  }, patience);
  if (share < 1) throw new Error(`request ${next + 1} of ${requests.length} got no answer`);
}

/** As {@linkcode answered}, and throws unless the relay has accepted them all. */
export async function accepted(requests: readonly Exchange[]): Promise<void> {
  await answered(requests);
  const refused = requests.find(({ kinds }) => !kinds[0]?.endsWith("_OK"));
  if (refused) {
    throw new Error(`a request failed: ${refused.last("REQUEST_ERROR")?.error.message ?? "no answer"}`);
  }
}

/** Makes `count` requests, on as many sessions as the limits call for. */
export async function spread(
  scene: Scene,
  count: number,
  ask: (peer: Scripted, index: number) => Exchange,
): Promise<Exchange[]> {
  const peers = await Promise.all(times(Math.ceil(count / A_SESSION), () => scene.peer()));
  return times(count, (index) => ask(peers[Math.floor(index / A_SESSION)]!, index));
}

/** A new session's accepted PUBLISH of a track. */
export async function publication(scene: Scene, track: string): Promise<Exchange> {
  const request = (await scene.peer()).publish(track);
  await accepted([request]);
  return request;
}

/** Waits until the relay has the track's Group 0 as far as this Object. */
export async function cached(peer: Scripted, track: string, object: number): Promise<void> {
  for (;; await sleep(100)) {
    const status = peer.status(track);
    await accepted([status]);
    status.output.fin();
    if (status.last("REQUEST_OK")!.params.largest?.object === object) return;
  }
}

/** How many Objects the peers' subgroup streams have brought. */
export function objectsOf(peers: Iterable<Scripted>): number {
  let count = 0;
  for (const { streams } of peers) for (const { objects } of streams) count += objects.length;
  return count;
}
