/** The publisher's end of a Joining FETCH (draft 19, section 10.12.2). */

import {
  type Id,
  isEmpty,
  type Location,
  type Message,
  type Params,
  RequestCode,
  RequestError,
  resolveFilter,
} from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import type { Request } from "../requests/request.ts";

/** How long a Joining FETCH waits for a SUBSCRIBE that it may have overtaken. */
const OVERTAKEN_MS = 2000;

/** The steps, as `Turns` counts them, that beginning a FETCH takes. */
const FETCH_STEPS = 10;

const UNKNOWN = new RequestError(
  RequestCode.INVALID_JOINING_REQUEST_ID,
  "no subscription has that Request ID",
);

interface Joinable {
  readonly request: Request<"SUBSCRIBE"> | Request<"PUBLISH">;
  forward: boolean;
  /** The Joining Location: Largest Object when the subscription began, or last resumed. */
  location?: Location;
}

/** Turns each Joining FETCH into the equivalent standalone FETCH, so that the same code serves both. */
export class Joins {
  readonly #context: Context;
  readonly #subscriptions = new Map<Id, Joinable>();
  /** The checks of the FETCHes that wait, by the Request ID that they join. */
  readonly #waiting = new Map<Id, Set<() => void>>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Records a subscription of which this end is to be the publisher. */
  add(request: Joinable["request"]): void {
    if (!this.#context.draft.behavior.joiningFetch) return;
    const { id, params } = request.message;
    this.#subscriptions.set(id, { request, forward: params.forward ?? true, location: params.largest });
    request.over.then(() => {
      this.#subscriptions.delete(id);
      this.#wake(id);
    });
  }

  /** The subscription is established. `largest` is what its SUBSCRIBE_OK or PUBLISH says. */
  established(id: Id, largest: Location | undefined): void {
    const subscription = this.#subscriptions.get(id);
    if (!subscription) return;
    subscription.location = largest;
    this.#wake(id);
  }

  /** Records an accepted update. `largest` is the track's Largest Object at that time. */
  updated(id: Id, { forward, largest }: Params): void {
    const subscription = this.#subscriptions.get(id);
    if (!subscription || forward === undefined) return;
    if (forward && !subscription.forward) subscription.location = largest;
    subscription.forward = forward;
  }

  /** Gives the FETCH its track and range and then calls `serve`, or refuses it. */
  resolve(request: Request<"FETCH">, serve: () => void): void {
    const context = this.#context;
    const id = request.message.joins!;
    let patient = true;
    const check = () => {
      const subscription = this.#subscriptions.get(id);
      const pending = subscription
        ? !subscription.request.accepted
        : patient && context.requestIds.awaits(id);
      if (pending || request.ended || !checks.has(check)) return;
      stop();
      const fetch = subscription ? standalone(request.message, subscription) : UNKNOWN;
      if (fetch instanceof RequestError) return request.reject(fetch);
      request.restate(fetch);
      serve();
    };
    const timer = context.after(OVERTAKEN_MS, () => {
      patient = false;
      check();
    });
    const stop = () => {
      timer.cancel();
      if (checks.delete(check) && checks.size === 0) this.#waiting.delete(id);
    };
    const checks = this.#waiting.get(id) ?? new Set();
    this.#waiting.set(id, checks.add(check));
    request.over.then(stop);
    check();
  }

  #wake(id: Id): void {
    for (const check of this.#waiting.get(id) ?? []) this.#context.inTurn(FETCH_STEPS, check);
  }
}

function standalone(
  { id, params }: Message<"FETCH">,
  { request, forward, location }: Joinable,
): Message<"FETCH"> | RequestError {
  if (!forward) return new RequestError(RequestCode.INVALID_RANGE, "the subscription is paused");
  const range = location && { start: resolveFilter(params.filter, location).start, end: location };
  if (!range || isEmpty(range)) {
    return new RequestError(RequestCode.INVALID_RANGE, "no Object of the range precedes the subscription");
  }
  const filter = { kind: "absolute", ...range } as const;
  const tokens = params.tokens ?? request.message.params.tokens;
  return { kind: "FETCH", id, track: request.message.track, params: { ...params, filter, tokens } };
}
