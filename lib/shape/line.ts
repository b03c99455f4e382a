import type { Bucket } from "./bucket.ts";
import { byPosition, byPriority, type Demand, type Requester } from "./demand.ts";
import type { ShapeClass, ShapeProfile } from "./profile.ts";

/** The waiting streams of one class. */
interface ClassDemands {
  readonly shapeClass: ShapeClass;
  readonly demands: Demand[];
  /** Bytes sent over weight. Under `weighted`, the lowest goes next. */
  served: number;
  /** The demand of this class that goes next. Absent when it must be found again. */
  best?: Demand;
}

/** The streams that wait for one bucket, or for none, and which of them goes next. */
export class Line {
  readonly #discipline: ShapeProfile["discipline"];
  readonly #byClass: ClassDemands[];
  /** When each requester was last served, so that equals take turns. */
  readonly #turns = new WeakMap<Requester, number>();
  #turn = 0;
  /** The `served` of the last class to send. A class that was idle starts here, so idling earns it no credit. */
  #round = 0;

  constructor(
    discipline: ShapeProfile["discipline"],
    readonly classes: readonly ShapeClass[],
    readonly bucket?: Bucket,
  ) {
    this.#discipline = discipline;
    this.#byClass = classes.map((shapeClass) => ({ shapeClass, demands: [], served: 0 }));
  }

  /** Every stream that waits. */
  get demands(): Demand[] {
    return this.#byClass.flatMap((waiting) => waiting.demands);
  }

  /** The stream that goes next. */
  get head(): Demand | undefined {
    let first: ClassDemands | undefined;
    for (const waiting of this.#byClass) {
      if (waiting.demands.length === 0) continue;
      waiting.best ??= this.#findBest(waiting);
      if (!first || this.#byDiscipline(waiting, first) < 0) first = waiting;
    }
    return first?.best;
  }

  /** Adds a stream, or takes note that its fields have changed. */
  put(demand: Demand, shapeClass: ShapeClass): void {
    const waiting = this.#waitingIn(shapeClass);
    if (waiting.demands.length === 0) waiting.served = Math.max(waiting.served, this.#round);
    if (!waiting.demands.includes(demand)) waiting.demands.push(demand);
    // Registers the requester now, since a comparison could register the later of two newcomers first.
    this.#turnOf(demand.requester);
    if (waiting.best === demand) waiting.best = undefined;
    else if (waiting.best && this.#withinClass(demand, waiting.best) < 0) waiting.best = demand;
  }

  remove(demand: Demand, shapeClass: ShapeClass): void {
    const waiting = this.#waitingIn(shapeClass);
    waiting.demands.splice(waiting.demands.indexOf(demand), 1);
    if (waiting.best === demand) waiting.best = undefined;
  }

  /** Records that the stream has sent its Object. */
  served(demand: Demand): void {
    const waiting = this.#waitingIn(demand.shapeClass);
    this.#round = waiting.served;
    waiting.served += demand.bytes / waiting.shapeClass.weight;
    this.#turns.set(demand.requester, ++this.#turn);
    for (const each of this.#byClass) each.best = undefined;
  }

  #waitingIn(shapeClass: ShapeClass): ClassDemands {
    return this.#byClass.find((waiting) => waiting.shapeClass === shapeClass)!;
  }

  #findBest(waiting: ClassDemands): Demand | undefined {
    let best: Demand | undefined;
    for (const demand of waiting.demands) if (!best || this.#withinClass(demand, best) < 0) best = demand;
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

  /** When a requester was last served. Those never served come first, in the order in which they were first seen. */
  #turnOf(requester: Requester): number {
    let turn = this.#turns.get(requester);
    if (turn === undefined) this.#turns.set(requester, turn = ++this.#turn - Number.MAX_SAFE_INTEGER);
    return turn;
  }
}
