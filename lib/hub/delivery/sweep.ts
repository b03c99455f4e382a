import { Alarm, type Clock } from "../../clock.ts";
import type { Steps } from "./workload.ts";

/** A pass of up to this many steps may be repeated at once. */
const SHORT_STEPS = 64;

/** How long a longer pass rests for each of its steps, which holds it to a small part of the processor's time. */
const REST_MS_PER_STEP = 0.05;

/** Where a {@linkcode Sweep} runs. */
export interface SweepRunner {
  readonly clock: Clock;
  readonly workload: { run(work: Steps): void };
}

/**
 * A pass over a collection that a peer can lengthen, prompted by events that a peer can repeat. The requests that come
 * during a pass, or during the rest after a long pass, are all met by one more pass, so the two do not multiply.
 */
export class Sweep {
  readonly #runner: SweepRunner;
  readonly #pass: () => Steps;
  #alarm?: Alarm;
  #state: "idle" | "running" | "wanted again" | "closed" = "idle";
  #restsUntil = -Infinity;

  constructor(runner: SweepRunner, pass: () => Steps) {
    this.#runner = runner;
    this.#pass = pass;
  }

  /** Makes sure that a whole pass begins, now or soon. */
  request(): void {
    const { clock, workload } = this.#runner;
    if (this.#state === "running") this.#state = "wanted again";
    if (this.#state !== "idle") return;
    if (clock.now() < this.#restsUntil) {
      return (this.#alarm ??= new Alarm(clock, () => this.#rested())).set(this.#restsUntil);
    }
    this.#alarm?.clear();
    this.#state = "running";
    workload.run(this.#run());
  }

  /** Stops for good, even within a pass. */
  close(): void {
    this.#state = "closed";
    this.#alarm?.clear();
  }

  get #closed(): boolean {
    return this.#state === "closed";
  }

  #rested(): void {
    this.#restsUntil = -Infinity;
    this.request();
  }

  *#run(): Steps {
    let steps = 0;
    const pass = this.#pass();
    for (let step; !this.#closed && !(step = pass.next()).done;) {
      steps += step.value || 1;
      yield step.value;
    }
    if (this.#closed) return;
    if (steps > SHORT_STEPS) this.#restsUntil = this.#runner.clock.now() + steps * REST_MS_PER_STEP;
    const again = this.#state === "wanted again";
    this.#state = "idle";
    if (again) this.request();
  }
}
