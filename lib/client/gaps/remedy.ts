import type { MoqObject } from "../../wire/mod.ts";
import type { Hole } from "./coverage.ts";

/** What a subscription does with its Objects and about its holes. */
export interface Remedy {
  /** How long a hole that no open stream can fill is left to streams that are still on their way. */
  readonly patience: number;
  /** Records an Object in the ledger, and passes it on now or later. `emit` would hand it to the application. */
  take(object: MoqObject, emit: () => void): void;
  /** The ledger has changed. */
  advanced?(): void;
  /** Deals with the lowest hole, or finds that it has changed meanwhile. Rejects with a DeliveryError. */
  resolve(hole: Hole): Promise<void>;
}
