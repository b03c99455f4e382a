import { REQUEST_STEPS, sharedOwner, Turns, type Work } from "../../turns.ts";
import { RequestCode, type RequestError } from "../../wire/mod.ts";
import { getsEndedTrack } from "../reach.ts";
import type { Interest, PendingRequest } from "./interest.ts";
import type { Publishers } from "./publishers.ts";

/** Up to this many requests are answered within the call. More are answered in slices. */
const AT_ONCE = 100;

/** Answers the requests that wait for one track. */
export class PendingRequests {
  readonly #interest: Interest;
  readonly #publishers: Publishers;
  readonly #answered: () => void;
  /** The refusal for the slices that are under way. */
  #slicing?: { refusal: RequestError; again: boolean };

  /** @param answered Called after requests have been answered in slices. */
  constructor(interest: Interest, publishers: Publishers, answered: () => void) {
    this.#interest = interest;
    this.#publishers = publishers;
    this.#answered = answered;
  }

  /** Accepts the request if it has a publisher, and refuses it if it has none to wait for. */
  answer(request: PendingRequest, refusal: RequestError): void {
    const publishers = this.#publishers;
    const { upstreams, log, birth, handover } = publishers;
    if (this.#waits(request, refusal)) return;
    const live = upstreams.live(request.reach);
    if (live) publishers.resume();
    if (
      live && request.needsLargest && !upstreams.upToDate &&
      upstreams.established.some(({ refreshing }) => refreshing)
    ) return;
    if (!this.#interest.delete(request)) return;
    if (live) {
      const subscriber = request.start();
      if (subscriber) this.#interest.subscribers.add(subscriber);
    } else if (!log.isEmpty && getsEndedTrack(request.reach, log.clock.now() - birth.at)) {
      request.start()?.finish(handover.end);
    } else request.refuse(refusal);
  }

  /** Answers all that can be answered. */
  answerAll(refusal: RequestError): void {
    if (this.#slicing) return void Object.assign(this.#slicing, { refusal, again: true });
    const due = this.#due(refusal);
    if (due.reduce((sum, { size }) => sum + size, 0) <= AT_ONCE) {
      for (const requests of due) for (const request of requests) this.answer(request, refusal);
      return;
    }
    const { upstreams, log } = this.#publishers;
    const { promise: done, resolve } = Promise.withResolvers<void>();
    // The last to be started must not miss the Objects that the first gets.
    for (const upstream of upstreams.heard) if (!upstream.hold) upstream.holdFor({ done, end() {} });
    Turns.of(log.clock).run(sharedOwner(), this.#slices(this.#slicing = { refusal, again: true }, resolve));
  }

  *#slices(state: { refusal: RequestError; again: boolean }, done: () => void): Work {
    try {
      while (state.again) {
        state.again = false;
        for (const request of this.#due(state.refusal).flatMap((requests) => [...requests])) {
          this.answer(request, state.refusal);
          yield REQUEST_STEPS;
        }
      }
    } finally {
      this.#slicing = undefined;
      done();
      this.#answered();
    }
  }

  #due(refusal: RequestError): ReadonlySet<PendingRequest>[] {
    return this.#interest.pending.filter((requests) =>
      !this.#waits(requests.values().next().value!, refusal)
    );
  }

  #waits({ reach, patient }: PendingRequest, refusal: RequestError): boolean {
    const { upstreams } = this.#publishers;
    // That is a verdict on the track, whoever else may publish it (section 3.7).
    const final = refusal.code === RequestCode.UNSUPPORTED_EXTENSION;
    return !upstreams.live(reach) && !final && (patient || upstreams.asking(reach));
  }
}
