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

/** How many Ranges one request's filters may have together. The relay states it in SETUP. */
export const MAX_FILTER_RANGES = 256;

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

/** A request's Range Filters: those of one set must all hold, and any one set will do (section 3.3.2). */
export class RangeFilters {
  /** Passes everything. */
  static readonly OPEN: RangeFilters = new RangeFilters([]);

  readonly #conditions: readonly Condition[];
  readonly #sets: readonly (readonly Condition[])[];

  private constructor(conditions: readonly Condition[]) {
    this.#conditions = conditions;
    this.#sets = [...Map.groupBy(conditions, ({ set }) => set).values()];
  }

  /** Whether it passes every Object. */
  get isOpen(): boolean {
    return this.#sets.length === 0;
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
    const sets = this.#sets.filter((set) =>
      set.filter(ofTrack).every((each) => hasProperty(each, properties))
    );
    if (sets.length === 0) return undefined;
    return sets.some((set) => set.every(ofTrack))
      ? RangeFilters.OPEN
      : new RangeFilters(sets.flat().filter((each) => !ofTrack(each)));
  }

  passes(object: MoqObject): boolean {
    return this.isOpen || this.#sets.some((set) => set.every((condition) => holds(condition, object)));
  }
}

function holds(condition: Condition, { subgroup, object, priority, body }: MoqObject): boolean {
  if (condition.kind === "objectPropertyFilters") {
    return hasProperty(condition, decodeProperties(body.properties));
  }
  const value = condition.kind === "subgroupFilters"
    ? subgroup
    : condition.kind === "objectFilters"
    ? object
    : priority;
  return value !== undefined && inRanges(condition, value);
}

function hasProperty(filter: RangeFilter, pairs: readonly Pair[]): boolean {
  return pairs.some(({ type, value }) => type === filter.property && inRanges(filter, value as Id));
}

function inRanges({ ranges }: RangeFilter, value: Id): boolean {
  return ranges.some(({ start, end = value }) => start <= value && value <= end);
}

function faultOf(conditions: readonly Condition[]): string | undefined {
  // A filter without Ranges counts as one, or there would be no bound on those.
  if (conditions.reduce((sum, { ranges }) => sum + (ranges.length || 1), 0) > MAX_FILTER_RANGES) {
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
