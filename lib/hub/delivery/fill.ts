import { type Id, type Params, pastRange, RequestError } from "../../wire/mod.ts";
import { FetchOrder } from "../fetch/order.ts";
import { FetchResponse } from "../fetch/response.ts";
import type { UpstreamFetches } from "../fetch/upstream_fetches.ts";
import type { Delivery } from "./delivery.ts";

/** What a fill is made from. */
export interface FillParts {
  /** The Request ID of the SUBSCRIBE or REQUEST_UPDATE that asks for the fill. */
  readonly id: Id;
  readonly fill: Params;
  upstreamFetches(): UpstreamFetches;
  done(): void;
}

/**
 * Starts a subscription's fill, unless there is nothing to send. A fill holds its log and not the track, so it runs
 * to its own end whatever becomes of the publisher.
 */
export function startFill(
  { name, params, sender, sendLoop, trackLog: log }: Delivery,
  { id, fill, upstreamFetches, done }: FillParts,
): FetchResponse | undefined {
  const range = params.paused ? undefined : pastRange(fill.filter ?? params.filter, log.largest);
  const rangeFilters = params.rangeFilters.revise(fill);
  if (!range || rangeFilters instanceof RequestError) return undefined;
  const descending = fill.descending ?? params.descending;
  return new FetchResponse({
    name,
    log,
    upstreamFetches: upstreamFetches(),
    sendLoop,
    requester: params,
    order: new FetchOrder(range, descending),
    rangeFilters,
    budget: upstreamFetches().budgetFor(fill.fillTimeout),
    fill: { alias: sender.alias, priority: fill.priority, yields: descending !== params.descending },
    open: (owner) => sender.fill({ id, range, descending }, owner),
    done,
  });
}
