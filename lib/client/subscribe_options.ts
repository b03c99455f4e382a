import {
  add,
  FIRST,
  type Id,
  later,
  type Location,
  type LocationFilter,
  MAX_ID,
  type Params,
  resolveFilter,
  successor,
} from "../wire/mod.ts";
import { checkDuration, checkInteger, checkLocation, checkPriority } from "./checks.ts";
import type { Beginning, Gap } from "./gaps/mod.ts";

/** What to subscribe to, and how. */
export interface SubscribeOptions {
  /**
   * Where to begin: with the next Object (the default), the start of the current or the next Group, a Location, or
   * the start of the Group whose ID is `groupsBack` below the current Group's, as far as the track goes back.
   */
  readonly start?: "next-object" | "current-group" | "next-group" | Location | { readonly groupsBack: Id };
  /** The subscriber's priority, 0 to 255, lower first. */
  readonly priority?: number;
  /** Whether nothing is sent until `update` resumes it. */
  readonly paused?: boolean;
  /** Milliseconds for which the relay may hold the request until the track has a publisher. */
  readonly wait?: number;
  /** Milliseconds after which an Object is no longer worth sending. */
  readonly timeout?: number;
  /** Whether to hold a Group back until earlier ones have ended or fallen silent for a second. */
  readonly ordered?: boolean;
  /**
   * With "reliable", Objects come in the order of their Locations and gaps are filled by FETCH. The iteration throws
   * a DeliveryError at a gap that cannot be filled, or if the subscription ends before the track does.
   */
  readonly delivery?: "live" | "reliable";
  /** Told of each gap of a "live" subscription: a second or so after it shows, and before the iteration ends. */
  readonly onGap?: (gap: Gap) => void;
}

/** The parameters of the SUBSCRIBE. Throws a RangeError if an option is illegal. */
export function paramsOf(options: SubscribeOptions): Params {
  const { start = "next-object", priority, paused, wait, timeout, delivery = "live" } = options;
  if (delivery !== "live" && delivery !== "reliable") {
    throw new RangeError(`delivery must be "live" or "reliable", not ${delivery}`);
  }
  const back = groupsBack(start);
  return {
    filter: back === undefined ? filterOf(start) : { kind: "next" },
    fill: back === undefined
      ? undefined
      : { filter: { kind: "relative", groups: back < MAX_ID ? add(back, 1) : back }, descending: false },
    priority: checkPriority(priority),
    forward: paused ? false : undefined,
    rendezvousTimeout: checkDuration(wait, "wait"),
    objectTimeout: checkDuration(timeout, "timeout"),
  };
}

/** From where a subscription is owed Objects, given the Largest Object that its SUBSCRIBE_OK reports. */
export function beginningOf(options: SubscribeOptions, largest: Location | undefined): Beginning {
  const { filter, fill } = paramsOf(options);
  if (!largest) return { start: filter?.kind === "absolute" ? filter.start : FIRST, loose: true };
  const { start } = resolveFilter(options.paused ? filter : fill?.filter ?? filter, largest);
  // Without a fill a subscription brings nothing of the past, unless the past is fetched as a gap.
  const reachesBack = !options.paused && (fill || options.delivery === "reliable");
  return { start: reachesBack ? start : later(start, successor(largest)), loose: !!fill && !options.paused };
}

function groupsBack(start: NonNullable<SubscribeOptions["start"]>): Id | undefined {
  if (start === "current-group") return 0;
  return typeof start === "object" && "groupsBack" in start
    ? checkInteger(start.groupsBack, "groupsBack")
    : undefined;
}

function filterOf(start: NonNullable<SubscribeOptions["start"]>): LocationFilter {
  if (start === "next-group") return { kind: "relative", groups: 0 };
  if (start === "next-object") return { kind: "next" };
  if (typeof start !== "object") throw new RangeError(`a subscription cannot start at ${start}`);
  return { kind: "absolute", start: checkLocation(start as Location) };
}
