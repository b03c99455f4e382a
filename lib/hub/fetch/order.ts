import {
  compare,
  compareIds,
  earlier,
  endOfGroup,
  type Id,
  later,
  type Location,
  type Range,
  subtract,
  successor,
} from "../../wire/mod.ts";

/** A range in the order of a fetch stream: Groups ascend or descend, and Objects always ascend. */
export class FetchOrder {
  constructor(readonly range: Range, readonly descending: boolean) {}

  /** Where it begins. */
  get first(): Location {
    return this.descending ? this.startOf(this.range.end.group) : this.range.start;
  }

  /** Negative when `a` comes before `b`. */
  compareTo(a: Location, b: Location): number {
    return this.descending && a.group !== b.group ? compareIds(b.group, a.group) : compare(a, b);
  }

  /** The first Location of a Group that lies in the range. */
  startOf(group: Id): Location {
    return later(this.range.start, { group, object: 0 });
  }

  /** The highest Location that follows this one before the range ends or drops to a lower Group. */
  ceiling({ group }: Location): Location {
    return this.descending ? earlier(this.range.end, endOfGroup(group)) : this.range.end;
  }

  /** The Location that follows, or `undefined` at the end. */
  after(location: Location): Location | undefined {
    if (compare(location, this.ceiling(location)) < 0) return successor(location);
    const drops = this.descending && location.group > this.range.start.group;
    return drops ? this.startOf(subtract(location.group, 1)) : undefined;
  }

  /** The ascending ranges that it covers from `from` to `through`: one, or when it descends up to three. */
  between(from: Location, through: Location): Range[] {
    if (!this.descending || from.group === through.group) return [{ start: from, end: through }];
    const top = { start: from, end: this.ceiling(from) };
    const whole = { start: successor(endOfGroup(through.group)), end: endOfGroup(subtract(from.group, 1)) };
    return [top, whole, { start: this.startOf(through.group), end: through }];
  }

  /** The Location just before `location`, which must not be the first. */
  before({ group, object }: Location): Location {
    if (compare({ group, object }, this.startOf(group)) > 0) return { group, object: subtract(object, 1) };
    return this.descending ? this.ceiling(successor(endOfGroup(group))) : endOfGroup(subtract(group, 1));
  }

  /** Where it ends. */
  get last(): Location {
    return this.descending ? this.ceiling(this.range.start) : this.range.end;
  }
}
