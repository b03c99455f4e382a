/** What can be told of a Subgroup that ended upstream with a FIN that proves nothing. */

import { add, endOfGroup, successor } from "../../wire/mod.ts";
import { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { findUnknown } from "../fetch/known.ts";
import { isWithin } from "../reach.ts";
import type { Delivery } from "./delivery.ts";

/** How many of the Group's later Objects are looked at for proof that a Subgroup is whole. */
const MAX_LOOKED_AT = 256;

/** Where no reset can follow: whether the Subgroup may yet go on. A lone Object is taken for a whole Subgroup. */
export function mayGoOn({ trackLog, ending }: Delivery, log: SubgroupLog): boolean {
  if (ending || log.group < trackLog.newestGroup || trackLog.covering(endOfGroup(log.group))) return false;
  return log.objects > 1 || trackLog.endsIn(log);
}

/** Whether the Subgroup may yet go on, or the rest of its Group may yet come and show it to be whole. */
export function awaitsProof({ trackLog, ending }: Delivery, { group }: SubgroupLog): boolean {
  if (ending) return false;
  return group >= trackLog.newestGroup ||
    (add(group, 1) >= trackLog.newestGroup && trackLog.isArriving(group));
}

/**
 * Whether the rest of the Group is known to lie in other Subgroups, which allows a FIN (section 11.3.2). Another relay
 * may pass on a track that has a Subgroup for each Object, which would use up the stream credit while it waited for
 * that. So a relay's lone Object counts as whole if the next Object begins a Subgroup too.
 */
export function isWhole({ trackLog, sendLoop }: Delivery, log: SubgroupLog): boolean {
  if (!log.newest) return false;
  const rest = { start: successor(log.newest), end: endOfGroup(log.group) };
  if (log.objects === 1 && !log.endsGroup && !isWithin("relay", log.newest)) {
    const next = trackLog.covering(rest.start);
    if (next instanceof CachedObject && next.group === log.group && next.first) return true;
  }
  if (!trackLog.covering(rest.end)) return false;
  const search = findUnknown(trackLog, rest, log.subgroup);
  for (let looked = 0; looked < MAX_LOOKED_AT; looked++) {
    const step = search.next();
    if (step.done) return step.value === undefined;
    sendLoop.workload.spend(1);
  }
  return false;
}
