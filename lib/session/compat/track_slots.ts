/** Keeps a session to one subscription for each track and direction (draft 18, section 5.1). */

import { RequestCode, RequestError, safeName } from "../../wire/mod.ts";
import type { Context } from "../context.ts";
import type { Request } from "../requests/request.ts";

/** How long a subscription waits for its predecessor to end, since that end is signalled on another stream. */
const VACATE_MS = 1000;

/** How long the peer gets to hear of a cancellation. Without resets that takes more than a round trip. */
const CANCEL_MS = 300;

const DUPLICATE = new RequestError(
  RequestCode.DUPLICATE_SUBSCRIPTION,
  "this session already has a subscription to the track",
);

type Subscription = Request<"SUBSCRIBE"> | Request<"PUBLISH">;

/** Which request holds each track. */
export class TrackSlots {
  readonly #context: Context;
  readonly #holders = new Map<string, Subscription>();

  constructor(context: Context) {
    this.#context = context;
  }

  /** Calls `proceed` once the request, from either end, may go ahead, or else ends it as a duplicate. */
  admit(request: Request, proceed: () => void): void {
    if (!this.#context.draft.behavior.oneSubscription) return proceed();
    if (request.is("SUBSCRIBE") || request.is("PUBLISH")) this.#claim(request, proceed, true);
    else proceed();
  }

  #claim(request: Subscription, proceed: () => void, patient: boolean): void {
    if (request.ended) return;
    const context = this.#context;
    const { kind, track } = request.message;
    const key = `${request.incoming === (kind === "SUBSCRIBE") ? "out" : "in"} ${safeName(track)}`;
    const holder = this.#holders.get(key);
    if (holder && !holder.terminated && yields(holder, request)) holder.abandon(DUPLICATE);
    if (holder && !holder.terminated) {
      if (!patient) return request.incoming ? request.reject(DUPLICATE) : request.abandon(DUPLICATE);
      const retry = () => {
        timer.cancel();
        if (patient) this.#claim(request, proceed, patient = false);
      };
      const timer = context.after(VACATE_MS, retry);
      return context.spawn(holder.over.then(retry));
    }
    this.#holders.set(key, request);
    const release = () => this.#holders.get(key) === request && this.#holders.delete(key);
    request.over.then(() => request.cancelled ? context.after(CANCEL_MS, release) : release());
    if (request.incoming || !holder?.cancelled) proceed();
    else context.after(CANCEL_MS, () => request.ended || proceed());
  }
}

/** Our unanswered SUBSCRIBE yields to the peer's PUBLISH, and our SUBSCRIBE that got GOAWAY to its successor. */
function yields(holder: Subscription, request: Subscription): boolean {
  if (holder.incoming || holder.message.kind !== "SUBSCRIBE") return false;
  return request.incoming ? !holder.accepted : holder.goingAway;
}
