import type { TrackEnd } from "../../session/mod.ts";
import { add, DoneCode, type Id } from "../../wire/mod.ts";

/** A publisher that is this many Groups behind where its track has been is not lagging: it has started over. */
const RESTART_GROUPS = 3;

/** Whether a track that had reached Group `before`, and now brings `group`, has started over. */
export function hasRestarted(group: Id, before: Id): boolean {
  return add(group, RESTART_GROUPS) <= before;
}

/** The PUBLISH_DONE of an incarnation that another has replaced. Its subscribers may subscribe again at once. */
export const RESTARTED: TrackEnd = {
  code: DoneCode.TRACK_ENDED,
  reason: "the publisher started the track over",
};
