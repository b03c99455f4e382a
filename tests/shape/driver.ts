/** Drives a Scheduler as the hub does, in simulated time: a stream asks again only when its Gate or timer says so. */

import assert from "node:assert/strict";
import type { Scheduler, Tally } from "../../lib/shape/mod.ts";
import type { Stream } from "./support.ts";

/** More turns than this in one instant are a spin. */
const MAX_TURNS = 100_000;

/** One released Object. */
export interface Release {
  readonly at: number;
  readonly bytes: number;
  readonly stream: Stream;
}

export class Driver {
  now = 0;
  readonly released: Release[] = [];
  readonly #scheduler: Scheduler;
  readonly #lateness: number;
  readonly #queues = new Map<Stream, number[]>();
  readonly #ready = new Set<Stream>();
  readonly #timers = new Map<Stream, number>();
  readonly #blocked = new Set<Stream>();
  /** Streams that were starved and have not yet begun to wait on their Gate. */
  readonly #parking = new Map<Stream, () => void>();
  readonly #parked = new Set<Stream>();

  /** Timers fire `lateness` after they are due. */
  constructor(scheduler: Scheduler, lateness = 0) {
    this.#scheduler = scheduler;
    this.#lateness = lateness;
  }

  /** What the streams of a class have waiting. */
  queued(name: string): Tally {
    const sizes = [...this.#queues].flatMap(([{ shapeClass }, sizes]) =>
      shapeClass.name === name ? sizes : []
    );
    return { objects: sizes.length, bytes: sizes.reduce((sum, size) => sum + size, 0) };
  }

  offer(stream: Stream, bytes: number): void {
    const queue = this.#queues.get(stream) ?? [];
    const stats = this.#scheduler.stats.of(stream.shapeClass.name);
    const tally = { objects: queue.length, bytes: queue.reduce((sum, size) => sum + size, 0) };
    this.#queues.set(stream, queue);
    stats.offer(bytes);
    if (!this.#scheduler.admit(stream.shapeClass, tally, bytes)) return stats.drop(bytes);
    if (queue.push(bytes) > 1) return;
    stream.since = this.now;
    this.#ready.add(stream);
  }

  /** Its peer stops or starts taking data. */
  toggle(stream: Stream): void {
    if (this.#blocked.delete(stream)) return void this.#ready.add(stream);
    this.#blocked.add(stream);
    this.#forget(stream);
  }

  kill(stream: Stream): void {
    const stats = this.#scheduler.stats.of(stream.shapeClass.name);
    for (const bytes of this.#queues.get(stream)?.splice(0) ?? []) stats.drop(bytes);
    this.#forget(stream);
  }

  /** Serves what is ready, and leaves the starved about to park, so that what happens next races them. */
  serve(): void {
    let turns = 0;
    for (const stream of this.#ready) {
      assert.ok(turns++ < MAX_TURNS, "starved streams wake each other without end");
      this.#ready.delete(stream);
      this.#drain(stream);
    }
  }

  /** Runs until nothing is left to do in this instant. */
  settle(): void {
    let turns = 0;
    do {
      assert.ok(turns++ < MAX_TURNS, "starved streams wake each other without end");
      this.serve();
      for (const park of this.#parking.values()) park();
      this.#parking.clear();
    } while (this.#ready.size > 0);
  }

  advance(ms: number): void {
    const end = this.now + ms;
    for (this.settle(); this.#timers.size > 0; this.settle()) {
      const [stream, at] = [...this.#timers].reduce((a, b) => b[1] < a[1] ? b : a);
      if (at > end) break;
      this.now = at;
      this.#timers.delete(stream);
      this.#ready.add(stream);
    }
    this.now = end;
  }

  /** Asks on behalf of every stream whose Gate is shut. Each must still be starved. */
  assertNoneOverslept(): void {
    this.settle();
    for (const stream of [...this.#parked]) {
      if (!this.#parked.has(stream)) continue;
      const verdict = this.#scheduler.acquire(stream, this.now);
      assert.notEqual(verdict.when, "now", "a stream that may go is parked");
      if (verdict.when === "starved") verdict.gate.wait(() => this.#unpark(stream));
      else this.#unpark(stream);
      this.settle();
    }
  }

  #unpark(stream: Stream): void {
    if (this.#parked.delete(stream)) this.#ready.add(stream);
  }

  #forget(stream: Stream): void {
    for (const each of [this.#timers, this.#parking, this.#parked]) each.delete(stream);
    this.#scheduler.withdraw(stream);
  }

  #drain(stream: Stream): void {
    const queue = this.#queues.get(stream) ?? [];
    for (const each of [this.#timers, this.#parking, this.#parked]) each.delete(stream);
    while (queue.length > 0 && !this.#blocked.has(stream)) {
      stream.bytes = queue[0]!;
      this.#scheduler.demand(stream);
      const verdict = this.#scheduler.acquire(stream, this.now);
      if (verdict.when === "later") return void this.#timers.set(stream, verdict.at + this.#lateness);
      if (verdict.when === "starved") {
        this.#parked.add(stream);
        return void this.#parking.set(stream, () => verdict.gate.wait(() => this.#unpark(stream)));
      }
      this.#scheduler.stats.of(stream.shapeClass.name).deliver(queue.shift()!);
      this.released.push({ at: this.now, bytes: stream.bytes, stream });
      stream.since = this.now;
    }
    this.#forget(stream);
  }
}
