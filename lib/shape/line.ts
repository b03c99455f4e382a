import type { Bucket } from "./bucket.ts";
import { byPosition, byPriority, type Demand, type Requester } from "./demand.ts";
import type { ShapeClass, ShapeProfile } from "./profile.ts";

/** The waiting streams of one class. */
interface ClassDemands {
  readonly shapeClass: ShapeClass;
  readonly demands: Demand[];
  /** Bytes sent over weight. Under `weighted`, the lowest goes next. */
  served: number;
  /** Absent when it must be found again. */
  best?: Demand;
}

/** The streams that wait for one bucket, or for none, and which of them goes next. */
export class Line {
  readonly #discipline: ShapeProfile["discipline"];
  readonly #lanes: ClassDemands[];
  /** When each requester was last served, so that equals take turns. */
  readonly #turns = new WeakMap<Requester, number>();
  #turn = 0;
  /** The `served` of the last lane to send. A lane that was idle starts here, and so has saved nothing up. */
  #round = 0;

  constructor(
    discipline: ShapeProfile["discipline"],
    readonly classes: readonly ShapeClass[],
    readonly bucket?: Bucket,
  ) {
    this.#discipline = discipline;
    this.#lanes = classes.map((shapeClass) => ({ shapeClass, demands: [], served: 0 }));
  }

  /** Every stream that waits. */
  get demands(): Demand[] {
    return this.#lanes.flatMap((lane) => lane.demands);
  }

  /** The stream that goes next. */
  get head(): Demand | undefined {
    let first: ClassDemands | undefined;
    for (const lane of this.#lanes) {
      if (lane.demands.length === 0) continue;
      lane.best ??= this.#findBest(lane);
      if (!first || this.#byDiscipline(lane, first) < 0) first = lane;
    }
    return first?.best;
  }

  /** Adds a stream, or takes note that its fields have changed. */
  put(demand: Demand, shapeClass: ShapeClass): void {
    const lane = this.#lane(shapeClass);
    if (lane.demands.length === 0) lane.served = Math.max(lane.served, this.#round);
    if (!lane.demands.includes(demand)) lane.demands.push(demand);
    // Left to the first comparison, the later of two newcomers would be seen first.
    this.#turnOf(demand.requester);
    if (lane.best === demand) lane.best = undefined;
    else if (lane.best && this.#withinClass(demand, lane.best) < 0) lane.best = demand;
  }

  remove(demand: Demand, shapeClass: ShapeClass): void {
    const lane = this.#lane(shapeClass);
    lane.demands.splice(lane.demands.indexOf(demand), 1);
    if (lane.best === demand) lane.best = undefined;
  }

  /** Records that the stream has sent its Object. */
  served(demand: Demand): void {
    const lane = this.#lane(demand.shapeClass);
    this.#round = lane.served;
    lane.served += demand.bytes / lane.shapeClass.weight;
    this.#turns.set(demand.requester, ++this.#turn);
    for (const each of this.#lanes) each.best = undefined;
  }

  #lane(shapeClass: ShapeClass): ClassDemands {
    return this.#lanes.find((lane) => lane.shapeClass === shapeClass)!;
  }

  #findBest(lane: ClassDemands): Demand | undefined {
    let best: Demand | undefined;
    for (const demand of lane.demands) if (!best || this.#withinClass(demand, best) < 0) best = demand;
    return best;
  }

  #byDiscipline(a: ClassDemands, b: ClassDemands): number {
    const order = this.#discipline === "strict"
      ? b.shapeClass.rank - a.shapeClass.rank
      : this.#discipline === "weighted"
      ? a.served - b.served
      : a.best!.since - b.best!.since;
    return order || this.#withinClass(a.best!, b.best!);
  }

  #withinClass(a: Demand, b: Demand): number {
    return byPriority(a, b) ||
      (a.requester === b.requester
        ? byPosition(a, b)
        : this.#turnOf(a.requester) - this.#turnOf(b.requester));
  }

  /** One that has never been served counts as served when it was first seen, but ahead of all that have been. */
  #turnOf(requester: Requester): number {
    let turn = this.#turns.get(requester);
    if (turn === undefined) this.#turns.set(requester, turn = ++this.#turn - Number.MAX_SAFE_INTEGER);
    return turn;
  }
}
