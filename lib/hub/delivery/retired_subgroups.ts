import type { CachedObject } from "../cache/cached_object.ts";
import type { SubgroupLog } from "../cache/subgroup_log.ts";
import { keyOf } from "./delivery.ts";

/** How many Subgroups that were ended early are remembered by their IDs, which outlast their logs. */
const MAX_CLOSED_EARLY = 64;

/** How a Subgroup stood when its forwarder retired. */
interface Retirement {
  /** The bytes that the log had taken in. */
  readonly bytes: number;
  readonly final: boolean;
}

/** Remembers the Subgroups whose forwarders have retired, so that a subscription sends none of their Objects twice. */
export class RetiredSubgroups {
  readonly #logs = new WeakMap<SubgroupLog, Retirement>();
  readonly #closedEarly = new Set<string>();

  /** @param final Whether the Subgroup must not be opened again. */
  add(log: SubgroupLog, final: boolean): void {
    this.#logs.set(log, { bytes: log.bytes, final: final || (this.#logs.get(log)?.final ?? false) });
    if (!final || log.end === "complete") return;
    const early = this.#closedEarly.add(keyOf(log));
    if (early.size > MAX_CLOSED_EARLY) early.delete(early.values().next().value!);
  }

  /**
   * Whether the Object was in the log before its forwarder retired. A large audience is told of Objects in slices,
   * so a forwarder may have read an Object, and ended, before the news of that Object comes.
   */
  dealtWith(log: SubgroupLog, entry: CachedObject): boolean {
    return entry.offset < (this.#logs.get(log)?.bytes ?? 0);
  }

  /** Whether the Subgroup must not be opened again. */
  isClosed(log: SubgroupLog): boolean {
    return this.#logs.get(log)?.final || (this.#closedEarly.size > 0 && this.#closedEarly.has(keyOf(log)));
  }
}
