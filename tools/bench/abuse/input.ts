import type { Client } from "../../../lib/mod.ts";
import type { Scripted } from "../../../tests/support/scripted.ts";
import type { Figure } from "../benchmark.ts";

export const MIB = 2 ** 20;

/** Where a relay on loopback listens. */
export interface Target {
  readonly moqt: string;
  readonly fingerprint: string;
}

/** What an input acts on. Its sessions are closed when it is over. */
export interface Scene {
  /** The relay that is measured. */
  readonly relay: Target;
  /** That relay's upstream, if the input asked for one. */
  readonly origin?: Target;
  /** Owns the input's connections. */
  readonly stack: AsyncDisposableStack;
  /** Connects a scripted peer over raw QUIC, by default to the measured relay. */
  peer(target?: Target): Promise<Scripted>;
  /** Connects a library client. */
  client(): Promise<Client>;
}

/** One way in which a client can multiply a relay's work or memory. */
export interface Input {
  /** What the client does, with N for the size. */
  readonly description: string;
  /** The size that is of concern. The other run has ten times that size. */
  readonly size: number;
  /** What rules out ten times the size. If present, the other run has a tenth of the size. */
  readonly ceiling?: string;
  /** The relay's `--cache-size` and `--max-queued-bytes`, if not the defaults. */
  readonly bounds?: { readonly cache: number; readonly queue: number };
  /** True if all that is queued is also cached, so that the cache's size alone bounds the memory. */
  readonly queuesCached?: boolean;
  /** Further flags of the relay's. */
  readonly flags?: readonly string[];
  /** Whether the relay needs a token, is the edge of another, or has nobody to read its standard error. */
  readonly setting?: "locked" | "edge" | "unread-log";
  /** Whether the client's CPU time has a target too, because the client is Sluice's own. */
  readonly measuresClient?: boolean;
  /** Acts, and gives the figures that show what came of it. Throws if the input could not be made. */
  run(scene: Scene, size: number): Promise<Figure[]>;
}

/** Bounds so small that memory which escapes them shows. */
export const TIGHT = { cache: 32 * MIB, queue: 64 * MIB };
