import { Alarm } from "../../clock.ts";
import type { Delivery } from "./delivery.ts";

/** Once the track has passed a filter's end, how long Subgroups from before it may take to show up. */
const STRAGGLER_MS = 500;

/** What a {@linkcode FilterEnd} asks of its subscription. */
export interface FilterEndListener {
  /** Whether Subgroups are still on their way to the subscriber. */
  busy(): boolean;
  /** Nothing more can come that the filter would pass. */
  reached(): void;
}

/** Finds when a subscription is over, for a subscriber that expects PUBLISH_DONE at the end of its filter. */
export class FilterEnd {
  readonly #delivery: Delivery;
  readonly #alarm: Alarm;

  constructor(delivery: Delivery, listener: FilterEndListener) {
    this.#delivery = delivery;
    this.#alarm = new Alarm(delivery.sendLoop.clock, () => {
      if (this.#passed && !listener.busy()) listener.reached();
      else this.review();
    });
  }

  /** The track has moved on, or the filter has changed. */
  review(): void {
    if (this.#passed) this.#alarm.set(this.#delivery.sendLoop.clock.now() + STRAGGLER_MS);
  }

  close(): void {
    this.#alarm.clear();
  }

  get #passed(): boolean {
    const { trackLog, params, sender, ending, stoppedWith } = this.#delivery;
    const passed = (trackLog.largest?.group ?? -1) > params.range.end.group;
    return passed && sender.endsWithFilter && !ending && stoppedWith === undefined;
  }
}
