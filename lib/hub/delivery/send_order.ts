import { byPosition, type Demand, type Position, priorityOf, type Requester } from "../../shape/core.ts";

/** How many send orders each pair of priorities has. All of them together stay below those of request streams. */
const SLOTS = 32_000;

/** How many of a subscription's streams are remembered, for later streams to be placed among. */
const REMEMBERED = 32;

/** The least room that is left for the Subgroups of a Group where the newest Group goes first. */
const GROUP_ROOM = 4;

/** For how many skipped Groups room is left, since under descending order those open after the newest. */
const SKIPPED_GROUPS = 16;

/** A stream that has been given a send order. Higher slots go first. */
interface Placed extends Position {
  readonly slot: number;
}

/**
 * Gives a session's streams their send orders in the transport (section 5.1.2). A stream's order cannot change once
 * the stream has ended, so each new stream is fitted between its neighbors in the subscription. A stream that
 * continues its subscription takes its slot from a counter of the session, so equal subscriptions share the link.
 */
export class SendOrder {
  readonly #recent = new WeakMap<Requester, { readonly newestFirst: boolean; readonly streams: Placed[] }>();
  /** The counters start away from the ends, which leaves room for streams that open out of order. */
  #rising = SLOTS / 8;
  #falling = SLOTS - SLOTS / 8;

  /** The send order of the demand's stream. Higher goes first. */
  of(demand: Demand, newestFirst: boolean): number {
    const slot = demand.yields ? 0 : this.#slot(demand, newestFirst);
    return (0xffff - priorityOf(demand)) * SLOTS + (slot % SLOTS + SLOTS) % SLOTS;
  }

  #slot(demand: Demand, newestFirst: boolean): number {
    const { requester, group, subgroup } = demand;
    let recent = this.#recent.get(requester);
    if (recent?.newestFirst !== newestFirst) {
      this.#recent.set(requester, recent = { newestFirst, streams: [] });
    }
    const { streams } = recent;
    const index = streams.findLastIndex((each) => byPosition(each, demand, newestFirst) <= 0) + 1;
    const [ahead, behind] = [streams[index - 1], streams[index]];
    if (ahead?.group === group && ahead.subgroup === subgroup) return ahead.slot;

    let slot: number;
    if (!newestFirst && !behind) slot = this.#falling -= 2;
    else if (newestFirst && !ahead && behind?.group !== group) {
      slot = this.#rising += roomFor(demand, streams);
    } else if (!ahead) slot = behind!.slot + 1;
    else {
      const step = ahead.group === group ? 1 : GROUP_ROOM;
      slot = Math.max(ahead.slot - step, Math.ceil((ahead.slot + (behind?.slot ?? -Infinity)) / 2));
    }
    streams.splice(index, 0, { group, subgroup, slot });
    if (streams.length > REMEMBERED) streams.splice(index > REMEMBERED / 2 ? 0 : -1, 1);
    return slot;
  }
}

/** How far above the other streams a new Group begins. It is expected to have as many Subgroups as the last. */
function roomFor({ requester, group }: Demand, streams: readonly Placed[]): number {
  const last = streams[0]?.group ?? group;
  const subgroups = streams.filter((each) => each.group === last).length;
  const groups = requester.descending ? Math.min(Number(group) - Number(last), SKIPPED_GROUPS) : 1;
  return Math.max(groups, 1) * Math.max(subgroups + 1, GROUP_ROOM);
}
