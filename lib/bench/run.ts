import type { Client, TrackReader } from "../client/mod.ts";
import { type Clock, within } from "../clock.ts";
import { messageOf } from "../transport/log.ts";
import { RequestCode, RequestError } from "../wire/mod.ts";
import { type Paced, Pacer } from "./pacer.ts";
import { Percentiles } from "./percentiles.ts";
import { interests, MIN_OBJECT_SIZE, type Plan } from "./plan.ts";

/** How many sessions are being set up at a time. */
const AT_ONCE = 32;

/** How long a relay has to answer a request, or to learn of a namespace. */
const ANSWER_MS = 5000;

/** How long Objects that are still on their way are waited for, after the last that came. */
const TAIL_MS = 2000;

const POLL_MS = 50;

/** Past either of these, the figures say more about the generator than about the relay. */
const STRAINED = { cpu: 0.9, lateMs: 20 } as const;

/** What a run needs from its surroundings. */
export interface Rig {
  readonly clock: Clock;
  connect(): Promise<Client>;
  /** The CPU time that this process has used, in milliseconds. */
  cpu(): number;
  /** Ends the run early, with what has been measured so far. */
  readonly signal?: AbortSignal;
  onPhase?(phase: Phase): void;
}

/** The parts of a run, in order. */
export type Phase = "connecting" | "warming up" | "measuring" | "finishing";

/** What a run found. Times are milliseconds. */
export interface Report {
  readonly draft: number;
  readonly seconds: number;
  readonly objects: { readonly due: number; readonly delivered: number; readonly share: number };
  readonly subscriptions: { readonly planned: number; readonly surviving: number };
  /** Payload that reached subscribers. */
  readonly bitsPerSecond: number;
  readonly latency: Readonly<Record<"p50" | "p90" | "p99" | "max", number | null>>;
  /** The generator's share of a core, the 90th percentile of its lateness, and whether it was the bottleneck. */
  readonly generator: { readonly cpu: number; readonly late: number | null; readonly limited: boolean };
  /** Why sessions or subscriptions failed, and how often. */
  readonly failures: Readonly<Record<string, number>>;
}

/** One run of a {@linkcode Plan}. */
export class Run {
  phase: Phase = "connecting";
  /** The subscriptions that are running. */
  subscriptions = 0;
  /** The measured Objects that have arrived. */
  delivered = 0;
  readonly #plan: Plan;
  readonly #rig: Rig;
  readonly #clients: Client[] = [];
  readonly #tracks: Paced[][];
  readonly #latency = new Percentiles();
  readonly #failures: Record<string, number> = Object.create(null);
  #bytes = 0;

  constructor(plan: Plan, rig: Rig) {
    this.#plan = plan;
    this.#rig = rig;
    this.#tracks = Array.from(
      { length: plan.publishers },
      () => plan.tracks.map((load) => ({ load, audience: 0 })),
    );
    for (const publisher of interests(plan).flat()) {
      for (const track of this.#tracks[publisher]!) track.audience++;
    }
  }

  /** How many subscriptions there should be. */
  get planned(): number {
    return this.#tracks.flat().reduce((sum, { audience }) => sum + audience, 0);
  }

  /** Rejects if a publisher cannot start. A subscriber that fails only counts against the relay. */
  async execute(): Promise<Report> {
    try {
      this.#enter("connecting");
      await this.#inTurns(this.#tracks, (_, index) => this.#publish(index));
      await this.#inTurns(
        interests(this.#plan),
        (wanted, index) =>
          this.#subscribe(index, wanted).catch((error) => {
            if (!this.#rig.signal?.aborted) this.#fail(error);
          }),
      );
      return await this.#measure();
    } finally {
      await Promise.all(this.#clients.map((client) => client.close()));
    }
  }

  async #measure(): Promise<Report> {
    const { clock, cpu } = this.#rig;
    const pacer = new Pacer(clock, this.#tracks.flat());
    this.#enter("warming up");
    await this.#sleep(this.#plan.warmup);
    this.#enter("measuring");
    const [began, cpuBefore] = [clock.now(), cpu()];
    pacer.counting = true;
    await this.#sleep(this.#plan.duration);
    pacer.counting = false;
    const elapsed = Math.max(clock.now() - began, 1);
    const share = (cpu() - cpuBefore) / elapsed;
    const { due } = pacer;
    this.#enter("finishing");
    pacer.stop();
    for (
      let [seen, quiet] = [-1, 0];
      this.delivered < due && quiet < TAIL_MS;
      seen = this.delivered, await this.#pause(POLL_MS)
    ) {
      quiet = seen === this.delivered || this.#rig.signal?.aborted ? quiet + POLL_MS : 0;
    }
    const [p50, p90, p99, max] = [0.5, 0.9, 0.99, 1].map((share) => this.#latency.at(share));
    const late = pacer.lateness.at(0.9);
    return {
      draft: this.#clients[0]?.draft ?? 0,
      seconds: elapsed / 1000,
      objects: { due, delivered: this.delivered, share: due > 0 ? this.delivered / due : 0 },
      subscriptions: { planned: this.planned, surviving: this.subscriptions },
      bitsPerSecond: this.#bytes * 8000 / elapsed,
      latency: { p50: p50!, p90: p90!, p99: p99!, max: max! },
      generator: { cpu: share, late, limited: share > STRAINED.cpu || (late ?? 0) > STRAINED.lateMs },
      failures: { ...this.#failures },
    };
  }

  /** It sends PUBLISH and announces as well, since some relays take only one of the two. */
  async #publish(index: number): Promise<void> {
    const client = this.#clients[index] = await this.#rig.connect();
    for (const track of this.#tracks[index]!) {
      const { name, priority } = track.load;
      const writer = await this.#answer(client.publish(this.#namespace(index), name, { priority }));
      track.published = { client, writer };
    }
    await this.#answer(client.announce(this.#namespace(index)));
  }

  async #subscribe(index: number, wanted: readonly number[]): Promise<void> {
    const client = this.#clients[index] ??= await this.#rig.connect();
    await Promise.all(wanted.flatMap((publisher) =>
      this.#plan.tracks.map(async ({ name }) => {
        const deadline = this.#rig.clock.now() + ANSWER_MS;
        while (true) {
          try {
            return void this.#read(await this.#answer(client.subscribe(this.#namespace(publisher), name)));
          } catch (error) {
            const unknown = error instanceof RequestError && error.code === RequestCode.DOES_NOT_EXIST;
            if (!unknown || this.#rig.clock.now() > deadline || this.#rig.signal?.aborted) throw error;
            await this.#pause(POLL_MS);
          }
        }
      })
    ));
  }

  async #read(reader: TrackReader): Promise<void> {
    const { clock } = this.#rig;
    this.subscriptions++;
    for await (const { payload } of reader) {
      const written = payload.length < MIN_OBJECT_SIZE
        ? -1
        : new DataView(payload.buffer, payload.byteOffset).getFloat64(0);
      if (written < 0) continue;
      this.delivered++;
      this.#bytes += payload.length;
      this.#latency.add(clock.now() - written);
    }
    this.subscriptions--;
    this.#fail(`a subscription ended: ${(await reader.ended).reason || "no reason given"}`);
  }

  async #answer<T>(request: Promise<T>): Promise<T> {
    return await within(this.#rig.clock, ANSWER_MS, request) ??
      Promise.reject(new Error(`the relay left a request unanswered for ${ANSWER_MS / 1000} s`));
  }

  async #inTurns<T>(items: readonly T[], work: (item: T, index: number) => Promise<void>): Promise<void> {
    const queue = items.entries();
    const worker = async () => {
      for (const [index, item] of queue) if (!this.#rig.signal?.aborted) await work(item, index);
    };
    const failure = (await Promise.allSettled(Array.from({ length: AT_ONCE }, worker))).find((each) =>
      each.status === "rejected"
    );
    if (failure && !this.#rig.signal?.aborted) throw failure.reason;
  }

  #namespace(publisher: number): string {
    return `${this.#plan.namespace}/${publisher}`;
  }

  #enter(phase: Phase): void {
    this.#rig.onPhase?.(this.phase = phase);
  }

  #fail(cause: unknown): void {
    this.#failures[messageOf(cause)] = (this.#failures[messageOf(cause)] ?? 0) + 1;
  }

  /** Waits, unless the run is ended early. */
  async #sleep(ms: number): Promise<void> {
    const { clock, signal } = this.#rig;
    if (!signal?.aborted) {
      await within(
        clock,
        ms,
        new Promise((resolve) => signal?.addEventListener("abort", resolve)),
      );
    }
  }

  #pause(ms: number): Promise<void> {
    return new Promise((resolve) => this.#rig.clock.after(ms, resolve));
  }
}
