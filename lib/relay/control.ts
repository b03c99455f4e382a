/** The API's hold on a relay. */

import { mergeBroadcasts, mergeTracks, type SessionView } from "../hub/mod.ts";
import type { Engine } from "../transport/engine.ts";
import type { RelayControl } from "../web/mod.ts";
import { checkGoAway } from "./checks.ts";
import type { Threads } from "./threads.ts";

/** Answers the API by asking every thread. */
export function controlOf(threads: Threads, engine: Engine): RelayControl {
  return {
    engine,
    cache: async () => ({
      bytes: (await threads.all("cacheBytes")).reduce((sum, bytes) => sum + bytes),
      size: threads.first.hub.cache.bounds.size,
    }),
    tracks: async () => mergeTracks(await threads.all("tracks")),
    broadcasts: async () => mergeBroadcasts(await threads.all("broadcasts")),
    sessions: async (selection) => oldestFirst(await threads.all("sessions", selection)),
    close: async (selection, reason) => oldestFirst(await threads.all("close", selection, reason)),
    goAway: async (id, options) => (await threads.all("goAway", id, checkGoAway(options))).find(Boolean),
    reshape: async (id, profile) => (await threads.all("reshape", id, profile)).find(Boolean),
  };
}

/** Joins the threads' lists of sessions, each of which is in that order already. */
export function oldestFirst(lists: readonly SessionView[][]): SessionView[] {
  return lists.length === 1 ? lists[0]! : lists.flat().sort((a, b) => a.id - b.id);
}
