import { add, type Id } from "../../wire/mod.ts";

/** A publisher that is this many Groups behind where its track has been is not lagging: it has started over. */
const RESTART_GROUPS = 3;

/** Whether a track that had reached Group `before`, and now brings `group`, has started over. */
export function hasRestarted(group: Id, before: Id): boolean {
  return add(group, RESTART_GROUPS) <= before;
}
