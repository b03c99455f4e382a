import { setTimeout as sleep } from "node:timers/promises";
import type { Served } from "../../../tests/support/cli.ts";
import { mainThreadMs, peakMemory } from "../usage.ts";

const PAUSE_MS = 10;

/** A relay that has not answered for this long is frozen. QUIC has dropped all its clients by then. */
const FROZEN_MS = 12_000;

/** A relay that grows beyond this is given up, for the machine's sake. */
const MAX_RSS = 4e9;

const REQUEST = new TextEncoder().encode("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n");

/**
 * Asks a relay for `/healthz` again and again, and reads the CPU time of its main thread at each answer. Time in which
 * other processes have the relay's core is therefore no part of a stall.
 */
export class Probe implements Disposable {
  /** The most CPU time between two answers, in milliseconds. */
  longestStall = 0;
  /** The relay's peak RSS in bytes, as last read. */
  peak = 0;
  /** The CPU time of the relay's main thread in milliseconds, as last read. */
  cpu: number;
  /** Resolves with the reason once the relay is dead, frozen or too large. */
  readonly failed: Promise<string>;
  readonly #pid: number;
  readonly #socket: Deno.TcpConn;

  private constructor(pid: number, socket: Deno.TcpConn) {
    this.#pid = pid;
    this.#socket = socket;
    this.cpu = mainThreadMs(pid);
    this.failed = this.#run().catch(() => "the relay died");
  }

  static async start({ pid, http }: Served): Promise<Probe> {
    return new Probe(pid, await Deno.connect({ hostname: "127.0.0.1", port: Number(new URL(http).port) }));
  }

  [Symbol.dispose](): void {
    this.#socket.close();
  }

  async #run(): Promise<string> {
    const buffer = new Uint8Array(4096);
    for (;; await sleep(PAUSE_MS)) {
      await this.#socket.write(REQUEST);
      const read = await Promise.race([this.#socket.read(buffer), sleep(FROZEN_MS, "late", { ref: false })]);
      const cpu = mainThreadMs(this.#pid);
      this.longestStall = Math.max(this.longestStall, cpu - this.cpu);
      this.cpu = cpu;
      this.peak = await peakMemory(this.#pid);
      if (read === null) return "the relay closed the probe's connection";
      if (read === "late") return `the relay did not answer for ${FROZEN_MS / 1000} s`;
      if (this.peak > MAX_RSS) return `the relay grew beyond ${MAX_RSS / 1e9} GB`;
    }
  }
}
