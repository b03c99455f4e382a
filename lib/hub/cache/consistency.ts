import { compare, type Id, isEmpty, type Location, type Range } from "../../wire/mod.ts";
import { type CachedObject, type Claim, Gap } from "./cached_object.ts";
import type { Item, LocationIndex } from "./location_index.ts";
import { declaredGaps, difference, Malformed } from "./malformed.ts";
import type { SubgroupLog } from "./subgroup_log.ts";

const BEYOND_END = "an Object lies beyond the end of its Group or track";

/**
 * Checks what a publisher says against what a log holds (section 12.1). Each check throws a {@linkcode Malformed}
 * that names the earlier claim, by which a publisher that contradicts itself is told from two that disagree.
 */
export class Consistency {
  readonly #index: LocationIndex;
  /** Who has said where each Subgroup ends. */
  readonly #subgroupEnds = new WeakMap<SubgroupLog, Claim>();
  #groupGap?: Range & Claim;

  constructor(index: LocationIndex) {
    this.#index = index;
  }

  /** Checks an Object against what is `known` of its Location, and against the track's `final` one. */
  checkObject(entry: CachedObject, known: Item | undefined, final: (Location & Claim) | undefined): void {
    if (!entry.exists) return this.checkEmpty({ start: entry, end: entry.end });
    if (final && compare(entry, final) > 0) throw new Malformed(BEYOND_END, final);
    if (!known || (known instanceof Gap && !known.declared)) return;
    if (known instanceof Gap || !known.exists) {
      throw new Malformed(
        "an Object was declared not to exist",
        known instanceof Gap ? known.declared : known,
      );
    }
    const differs = difference(known, entry);
    if (differs) throw new Malformed(`two copies of an Object differ in ${differs}`, known);
  }

  /** Checks a range that is said to have no Objects. */
  checkEmpty(range: Range, fault: string = BEYOND_END): void {
    const held = this.#index.firstIn(range);
    if (held) throw new Malformed(fault, held);
  }

  checkSubgroup(log: SubgroupLog, entry: CachedObject): void {
    try {
      log.check(entry);
    } catch (error) {
      throw this.#attributed(error, log);
    }
  }

  /** Checks and records that a FIN has proved this Object to be the last of its Subgroup. */
  endSubgroupAt(log: SubgroupLog, id: Id, claim: Claim): void {
    try {
      log.finalize(id);
    } catch (error) {
      throw this.#attributed(error, log);
    }
    if (!this.#subgroupEnds.has(log)) this.#subgroupEnds.set(log, claim);
  }

  /** Checks the Prior Group and Object ID Gaps of an Object, and returns the ranges that they rule out. */
  gapsBefore(entry: CachedObject): Range[] {
    const { groups, objects } = declaredGaps(entry);
    const earlier = this.#groupGap;
    if (groups && earlier?.end.group === groups.end.group && earlier.start.group !== groups.start.group) {
      throw new Malformed("a Group's Objects differ in Prior Group ID Gap", earlier);
    }
    if (groups) this.#groupGap = { ...groups, publisher: entry.publisher };
    const gaps = [groups, objects].filter((gap) => gap !== undefined).filter((gap) => !isEmpty(gap));
    for (const gap of gaps) this.checkEmpty(gap, "a prior gap covers an Object");
    return gaps;
  }

  /** What contradicts a Subgroup contradicts whoever ended it, or else whoever wrote to it last. */
  #attributed(error: unknown, log: SubgroupLog): unknown {
    return error instanceof Malformed
      ? new Malformed(error.message, this.#subgroupEnds.get(log) ?? log.newest)
      : error;
  }
}
