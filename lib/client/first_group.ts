import { add, type Id, type Location } from "../wire/mod.ts";
import { checkInteger, checkLocation } from "./checks.ts";

/** The ID of a track's first new Group. Throws a RangeError if the one that is given is illegal or used. */
export function firstGroupOf({ firstGroup, store }: { firstGroup?: Id; store?: { largest?: Location } }): Id {
  const least = store?.largest ? add(checkLocation(store.largest).group, 1) : 0;
  const group = checkInteger(firstGroup ?? (least > Date.now() ? least : Date.now()), "a Group ID");
  if (group < least) throw new RangeError("firstGroup must come after the Groups in the store");
  return group;
}
