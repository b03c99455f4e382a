import { REQUEST_BURST_SECONDS } from "../limits.ts";
import type { Cause } from "../meter.ts";
import { Rate } from "../rate.ts";
import type { Request, Session } from "../session/mod.ts";
import { RequestCode, RequestError } from "../wire/mod.ts";

/** How long a peer that is over a limit is told to wait. */
const RETRY_MS = 1000;

type Counted = "requests" | "namespaces" | "tracks";

/** Keeps one session within its limits on requests. */
export class Quota {
  readonly #session: Session;
  readonly #rate: Rate;
  readonly #exempt: boolean;
  readonly #open: Record<Counted, number> = { requests: 0, namespaces: 0, tracks: 0 };

  constructor(session: Session, { exempt = false }: { exempt?: boolean } = {}) {
    this.#exempt = exempt;
    if (exempt) session.trust();
    this.#session = session;
    this.#rate = new Rate(session.clock, {
      perSecond: session.limits.requestRate,
      burstSeconds: REQUEST_BURST_SECONDS,
    });
  }

  /** How many namespaces and tracks the session offers. */
  get offers(): number {
    return this.#open.namespaces + this.#open.tracks;
  }

  /** Counts a request for as long as it lasts, or returns the error to refuse it with. */
  admit(request: Request): RequestError | undefined {
    const counts: Counted[] = ["requests"];
    if (request.is("PUBLISH")) counts.push("tracks");
    else if (request.is("PUBLISH_NAMESPACE")) counts.push("namespaces");
    const full = this.#exempt
      ? undefined
      : counts.find((count) => this.#open[count] >= this.#session.limits[count]);
    const refusal = this.pace() ?? (full && this.#refuse(full, full));
    if (refusal) return refusal;
    for (const count of counts) this.#open[count]++;
    request.over.then(() => counts.forEach((count) => this.#open[count]--));
    return undefined;
  }

  /** Counts a request or an update against the rate, or returns the error to refuse it with. */
  pace(): RequestError | undefined {
    if (this.#exempt || this.#rate.take()) return undefined;
    this.#session.waste();
    return this.#refuse("requestRate", "requests a second");
  }

  #refuse(limit: Cause & (Counted | "requestRate"), unit: string): RequestError {
    const { meter, limits } = this.#session;
    meter.refuse(limit);
    const reason = `a session may have ${limits[limit]} ${unit}`;
    return new RequestError(RequestCode.EXCESSIVE_LOAD, reason, { retry: RETRY_MS + 1 });
  }
}
