import type { Gap } from "./gaps/gap.ts";

/** Objects did not arrive: a reliable subscription cannot deliver them all, or the relay has not taken a writer's. */
export class DeliveryError extends Error {
  /** Always "DeliveryError". */
  override readonly name = "DeliveryError";
  /** What a subscription is missing. Absent if it ended early, as its `ended` then tells. */
  readonly gap?: Gap;

  /** Takes the message, and the gap if one is the cause. */
  constructor(message: string, gap?: Gap) {
    super(message);
    this.gap = gap;
  }
}
