import { MAX_FILTER_RANGES } from "../../limits.ts";
import {
  decodeProperties,
  exceeds,
  holdsInteger,
  type Id,
  type MoqObject,
  type Pair,
  type Params,
  type RangeFilter,
  RequestCode,
  RequestError,
} from "../../wire/mod.ts";
import { RangeIndex } from "./range_index.ts";

/** The memory of one Range, with its part of the index. */
const RANGE_BYTES = 500;

/** How many bytes of Properties are decoded and looked up in one step. */
const PROPERTY_BYTES_PER_STEP = 16;

const KINDS = [
  "subgroupFilters",
  "objectFilters",
  "priorityFilters",
  "objectPropertyFilters",
  "trackPropertyFilters",
] as const;

type Kind = typeof KINDS[number];

interface Condition extends RangeFilter {
  readonly kind: Kind;
}

/**
 * Tests all sets at once. Each condition has a bit, those of a set lie together, and a guard bit lies above each set.
 * Adding 1 to a set's bits carries into its guard only if all of them are set.
 */
class SetMatcher {
  readonly #lowest: bigint = 0n;
  readonly #guards: bigint[] = [];
  readonly #anyGuard: bigint;
  readonly #fields: Map<Kind | Id, RangeIndex>;
  readonly readsProperties: boolean;

  constructor(sets: readonly (readonly Condition[])[]) {
    const marked = [];
    let bit = 1n;
    for (const set of sets) {
      this.#lowest |= bit;
      for (const { kind, property, ranges } of set) {
        marked.push({ field: property ?? kind, ranges, bit });
        bit <<= 1n;
      }
      this.#guards.push(bit);
      bit <<= 1n;
    }
    this.#anyGuard = this.#guards.reduce((all, guard) => all | guard, 0n);
    const byField = Map.groupBy(marked, ({ field }) => field);
    this.#fields = new Map(byField.entries().map(([field, filters]) => [field, new RangeIndex(filters)]));
    this.readsProperties = marked.some(({ field }) => typeof field !== "string");
  }

  /** Whether any set passes the Object. */
  passes({ subgroup, object, priority, body }: MoqObject): boolean {
    const held = this.#passing("subgroupFilters", subgroup) | this.#passing("objectFilters", object) |
      this.#passing("priorityFilters", priority) |
      (this.readsProperties ? this.#passingProperties(decodeProperties(body.properties)) : 0n);
    return ((held + this.#lowest) & this.#anyGuard) !== 0n;
  }

  /** Whether each set passes these Properties. */
  eachPasses(properties: readonly Pair[]): boolean[] {
    const carried = this.#passingProperties(properties) + this.#lowest;
    return this.#guards.map((guard) => (carried & guard) !== 0n);
  }

  #passing(field: Kind | Id, value: Id | undefined): bigint {
    return value === undefined ? 0n : this.#fields.get(field)?.passing(value) ?? 0n;
  }

  #passingProperties(pairs: readonly Pair[]): bigint {
    return pairs.reduce((held, { type, value }) => held | this.#passing(type, value as Id), 0n);
  }
}

/** A request's Range Filters: those of one set must all hold, and any one set will do (section 3.3.2). */
export class RangeFilters {
  /** Passes everything. */
  static readonly OPEN: RangeFilters = new RangeFilters([]);

  readonly #conditions: readonly Condition[];
  readonly #sets: readonly (readonly Condition[])[];
  #built?: SetMatcher;

  private constructor(conditions: readonly Condition[]) {
    this.#conditions = conditions;
    this.#sets = [...Map.groupBy(conditions, ({ set }) => set).values()];
  }

  /** Whether it passes every Object. */
  get isOpen(): boolean {
    return this.#sets.length === 0;
  }

  /** The memory that it takes. */
  get bytes(): number {
    return countRanges(this.#conditions) * RANGE_BYTES;
  }

  /** These filters with each kind that the parameters name replaced, or the error to refuse them with. */
  revise(params: Params): RangeFilters | RequestError {
    const given = KINDS.filter((kind) => params[kind]);
    if (given.length === 0) return this;
    const conditions = [
      ...this.#conditions.filter(({ kind }) => !given.includes(kind)),
      ...given.flatMap((kind) => params[kind]!.map((filter) => ({ ...filter, kind }))),
    ];
    const fault = faultOf(conditions);
    return fault ? new RequestError(RequestCode.INVALID_FILTER, fault) : new RangeFilters(conditions);
  }

  /** The filters that remain for the Objects of a track with these Properties. Absent if no set passes the track. */
  forTrack(properties: readonly Pair[]): RangeFilters | undefined {
    if (this.isOpen) return this;
    const ofTrack = ({ kind }: Condition) => kind === "trackPropertyFilters";
    const passed = new SetMatcher(this.#sets.map((set) => set.filter(ofTrack))).eachPasses(properties);
    const sets = this.#sets.filter((_, index) => passed[index]);
    if (sets.length === 0) return undefined;
    return sets.some((set) => set.every(ofTrack))
      ? RangeFilters.OPEN
      : new RangeFilters(sets.flat().filter((each) => !ofTrack(each)));
  }

  passes(object: MoqObject): boolean {
    return this.isOpen || this.#matcher.passes(object);
  }

  /** How many steps `passes` takes for the Object. */
  steps({ body }: MoqObject): number {
    if (this.isOpen) return 0;
    return 1 +
      (this.#matcher.readsProperties ? Math.floor(body.properties.length / PROPERTY_BYTES_PER_STEP) : 0);
  }

  get #matcher(): SetMatcher {
    return this.#built ??= new SetMatcher(this.#sets);
  }
}

/** A filter without Ranges counts as one, or there would be no bound on those. */
function countRanges(conditions: readonly Condition[]): number {
  return conditions.reduce((sum, { ranges }) => sum + (ranges.length || 1), 0);
}

function faultOf(conditions: readonly Condition[]): string | undefined {
  if (countRanges(conditions) > MAX_FILTER_RANGES) {
    return `the filters have more than ${MAX_FILTER_RANGES} Ranges`;
  }
  if (
    new Set(conditions.map(({ kind, set, property }) => `${kind} ${set} ${property}`)).size <
      conditions.length
  ) {
    return "a filter is repeated within a set";
  }
  if (conditions.some(({ property }) => property !== undefined && !holdsInteger(property))) {
    return "a filter names a Property that holds no integer";
  }
  const beyond = conditions.some((each) => exceeds(each, each.kind === "priorityFilters" ? 255 : undefined));
  return beyond ? "a Range goes beyond its field's values" : undefined;
}

/** A request's Range Filters, or the error to refuse it with if its filters or those of its fill are invalid. */
export function rangeFiltersOf(
  params: Params,
  base: RangeFilters = RangeFilters.OPEN,
): RangeFilters | RequestError {
  const rangeFilters = base.revise(params);
  const ofFill = rangeFilters instanceof RangeFilters && params.fill
    ? rangeFilters.revise(params.fill)
    : rangeFilters;
  return ofFill instanceof RequestError ? ofFill : rangeFilters;
}
