import type { Gap } from "./gaps/gap.ts";

/** Objects did not arrive: a reliable subscription cannot deliver them all, or the relay has not taken a writer's. */
export class DeliveryError extends Error {
  override readonly name = "DeliveryError";

  /** @param gap What a subscription is missing. Absent if it ended early, as its `ended` then tells. */
  constructor(message: string, readonly gap?: Gap) {
    super(message);
  }
}
