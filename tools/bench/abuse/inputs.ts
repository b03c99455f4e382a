import { manyGroups, manyTracks } from "./bursts.ts";
import { prefixUpdates, watchers } from "./discovery.ts";
import { filters, stalledFetches } from "./fetches.ts";
import type { Input } from "./input.ts";
import { endedTracks, largeObject, unreadStreams } from "./memory.ts";
import { idleConnections, linkRequests, sessionRequests, unreadLog } from "./shares.ts";
import { subscriptions, waiting } from "./subscribers.ts";

/** Every input, by the name that follows `abuse:`. */
export const INPUTS: Readonly<Record<string, Input>> = {
  subscriptions,
  "many-tracks": manyTracks,
  "many-groups": manyGroups,
  filters,
  waiting,
  watchers,
  "prefix-updates": prefixUpdates,
  "unread-log": unreadLog,
  "large-object": largeObject,
  "stalled-fetches": stalledFetches,
  "ended-tracks": endedTracks,
  "unread-streams": unreadStreams,
  "link-requests": linkRequests,
  "idle-connections": idleConnections,
  "session-requests": sessionRequests,
};
