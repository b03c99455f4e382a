import { Alarm } from "../../clock.ts";
import { STALL_MS, type StreamOwner, type SubgroupWriter } from "../../session/mod.ts";
import type { SendLoop } from "./send_loop.ts";

/** How long the subscriber's application is given to read what its transport has received. */
const READING_MS = 20;

/** How many of a subscription's latest streams are kept ahead of those that continue their Subgroups. */
const ORDERED = 8;

/** A stream that waits for its reset. */
interface Interrupted {
  readonly writer: SubgroupWriter;
  readonly owner: StreamOwner;
  readonly code: number;
  readonly since: number;
}

/**
 * One subscription's streams that must be reset because their next Object is left out (section 11.3.2). A reset
 * takes with it whatever the subscriber has not read, so each waits until its Objects have arrived.
 */
export class LateResets {
  readonly #sendLoop: SendLoop;
  readonly #drained: () => void;
  readonly #alarm: Alarm;
  /** Oldest first. */
  #streams: Interrupted[] = [];
  /** The streams whose every byte was with the transport when the receipt was asked for. */
  #covered?: Set<Interrupted>;

  /** @param drained Called whenever the last stream that waits has been reset. */
  constructor(sendLoop: SendLoop, drained: () => void) {
    this.#sendLoop = sendLoop;
    this.#drained = drained;
    this.#alarm = new Alarm(sendLoop.clock, () => sendLoop.guard(() => this.#resetCovered()));
  }

  get size(): number {
    return this.#streams.length;
  }

  /** Takes over a writer's stream. The owner goes on with a new writer. */
  add(writer: SubgroupWriter, owner: StreamOwner, code: number): void {
    this.#streams.push({ writer, owner, code, since: this.#sendLoop.clock.now() });
    // The streams of one Subgroup have one send order, so a small Object could overtake a large one before it.
    let order = owner.order();
    for (const stream of this.#streams.slice(-ORDERED).reverse()) {
      if (stream.owner === owner) stream.writer.setOrder(++order);
    }
    if (!this.#covered) this.#askReceipt();
  }

  /** Resets every stream at once. */
  close(code: number): void {
    this.#alarm.clear();
    for (const { writer } of this.#streams.splice(0)) writer.abandon(code);
  }

  #askReceipt(): void {
    const { clock } = this.#sendLoop;
    const overdue = clock.now() - STALL_MS;
    this.#covered = new Set(this.#streams.filter(({ writer, since }) => !writer.blocked || since < overdue));
    this.#sendLoop.afterReceipt(() => {
      if (this.size > 0) this.#alarm.set(clock.now() + READING_MS);
    });
  }

  #resetCovered(): void {
    const covered = this.#covered!;
    this.#covered = undefined;
    this.#streams = this.#streams.filter((stream) => !covered.has(stream));
    for (const { writer, code } of covered) writer.abandon(code);
    if (this.size > 0) this.#askReceipt();
    else this.#drained();
  }
}
