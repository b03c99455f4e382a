import type { Bucket } from "./bucket.ts";
import { byPosition, type Demand, type Position, priorityOf, type Requester, urgencyOf } from "./demand.ts";
import { Heap, type Indexed } from "../heap.ts";
import type { ShapeClass, ShapeProfile } from "./profile.ts";

/** A stream's place in a {@linkcode Line}. The Position is a copy, since a heap's keys must not change unnoticed. */
export interface Place extends Position, Indexed {
  readonly demand: Demand;
  readonly siblings: Siblings;
  /** Breaks ties in favor of the stream that has been in the line longer. */
  readonly serial: number;
}

/** The waiting streams of one requester that differ only in their Position. */
interface Siblings extends Indexed {
  readonly account: Account;
  readonly pool: Heap<Siblings>;
  readonly priority: number;
  readonly places: Heap<Place>;
  /** The account's turn when these streams were last sorted. */
  turn: number;
}

/** What a line knows of one requester. */
interface Account {
  /** When the requester was last served. Those never served come first, in the order in which they were first seen. */
  turn: number;
  /** The requester's waiting streams, by pool and priority. */
  readonly siblings: Map<Heap<Siblings>, Map<number, Siblings>>;
}

/** The waiting streams of one class, in two pools, so that a lack of stream credit sets one pool aside at no cost. */
interface ClassDemands {
  readonly shapeClass: ShapeClass;
  readonly open: Heap<Siblings>;
  readonly unopened: Heap<Siblings>;
  /** Bytes sent over weight. Under `weighted`, the lowest goes next. */
  served: number;
}

/** The streams that wait for one bucket, or for none, and which of them goes next. Each change takes logarithmic time. */
export class Line {
  /** A demand that needs a new stream is passed over unless its urgency is above this. */
  streamBar = -Infinity;
  readonly #discipline: ShapeProfile["discipline"];
  readonly #byClass: ClassDemands[];
  readonly #accounts = new WeakMap<Requester, Account>();
  #turn = 0;
  #serial = 0;
  /** The `served` of the last class to send. A class that was idle starts here, so idling earns it no credit. */
  #round = 0;

  constructor(
    discipline: ShapeProfile["discipline"],
    readonly classes: readonly ShapeClass[],
    readonly bucket?: Bucket,
  ) {
    this.#discipline = discipline;
    this.#byClass = classes.map((shapeClass) => (
      { shapeClass, open: new Heap(bySortedTurn), unopened: new Heap(bySortedTurn), served: 0 }
    ));
  }

  /** Every stream that waits. */
  get demands(): Demand[] {
    return this.#byClass.flatMap(({ open, unopened }) => [...open.items, ...unopened.items])
      .flatMap(({ places }) => places.items.map(({ demand }) => demand));
  }

  /** The stream that goes next. */
  get head(): Demand | undefined {
    let first: ClassDemands | undefined;
    let head: Place | undefined;
    for (const waiting of this.#byClass) {
      const best = this.#bestOf(waiting);
      if (!best) continue;
      if (first && (this.#byDiscipline(waiting, first, best, head!) || withinClass(best, head!)) >= 0) {
        continue;
      }
      first = waiting;
      head = best;
    }
    return head?.demand;
  }

  /** Adds a stream, or takes note that the fields of the stream at `old` have changed. Returns its place. */
  put(demand: Demand, old?: Place): Place {
    const { requester, shapeClass, group, subgroup, yields } = demand;
    const waiting = this.#waitingIn(shapeClass);
    const pool = demand.needsStream ? waiting.unopened : waiting.open;
    const priority = priorityOf(demand);
    const unchanged = old?.siblings.pool === pool && old.siblings.priority === priority &&
      old.group === group && old.subgroup === subgroup && old.yields === yields;
    if (unchanged) return old;
    if (!waiting.open.first && !waiting.unopened.first) {
      waiting.served = Math.max(waiting.served, this.#round);
    }
    if (old) this.remove(old);
    const siblings = this.#siblings(requester, pool, priority);
    const place = {
      demand,
      siblings,
      group,
      subgroup,
      yields,
      serial: old?.serial ?? this.#serial++,
      index: 0,
    };
    siblings.places.add(place);
    return place;
  }

  remove(place: Place): void {
    const { siblings } = place;
    siblings.places.remove(place);
    if (siblings.places.first) return;
    siblings.pool.remove(siblings);
    siblings.account.siblings.get(siblings.pool)!.delete(siblings.priority);
  }

  /** Records that the stream has sent its Object. */
  served({ demand, siblings }: Place): void {
    const waiting = this.#waitingIn(demand.shapeClass);
    this.#round = waiting.served;
    waiting.served += demand.bytes / waiting.shapeClass.weight;
    siblings.account.turn = ++this.#turn;
  }

  #waitingIn(shapeClass: ShapeClass): ClassDemands {
    return this.#byClass[this.classes.indexOf(shapeClass)]!;
  }

  #siblings(requester: Requester, pool: Heap<Siblings>, priority: number): Siblings {
    let account = this.#accounts.get(requester);
    if (!account) {
      account = { turn: ++this.#turn - Number.MAX_SAFE_INTEGER, siblings: new Map() };
      this.#accounts.set(requester, account);
    }
    let byPriority = account.siblings.get(pool);
    if (!byPriority) account.siblings.set(pool, byPriority = new Map());
    let siblings = byPriority.get(priority);
    if (!siblings) {
      const places = new Heap(requester.descending ? byPlaceDescending : byPlaceAscending);
      byPriority.set(priority, siblings = { account, pool, priority, places, turn: account.turn, index: 0 });
      pool.add(siblings);
    }
    return siblings;
  }

  #bestOf(waiting: ClassDemands): Place | undefined {
    const open = firstOf(waiting.open);
    const unopened = firstOf(waiting.unopened);
    if (!unopened || urgencyOf(unopened.demand, this.#discipline) <= this.streamBar) return open;
    return open && withinClass(open, unopened) < 0 ? open : unopened;
  }

  #byDiscipline(a: ClassDemands, b: ClassDemands, bestOfA: Place, bestOfB: Place): number {
    if (this.#discipline === "strict") return b.shapeClass.rank - a.shapeClass.rank;
    return this.#discipline === "weighted"
      ? a.served - b.served
      : bestOfA.demand.since - bestOfB.demand.since;
  }
}

/** A turn only ever moves back, so a requester that has been served need not be sorted anew until it comes first. */
function firstOf(pool: Heap<Siblings>): Place | undefined {
  for (let first; (first = pool.first); pool.update(first)) {
    if (first.turn === first.account.turn) return first.places.first;
    first.turn = first.account.turn;
  }
  return undefined;
}

function bySortedTurn(a: Siblings, b: Siblings): number {
  return a.priority - b.priority || a.turn - b.turn;
}

function byPlaceAscending(a: Place, b: Place): number {
  return byPosition(a, b, false) || a.serial - b.serial;
}

function byPlaceDescending(a: Place, b: Place): number {
  return byPosition(a, b, true) || a.serial - b.serial;
}

/** Compares the first streams of two pools. Only streams of one requester have the same turn. */
function withinClass(a: Place, b: Place): number {
  return bySortedTurn(a.siblings, b.siblings) || byPosition(a, b, a.demand.requester.descending);
}
