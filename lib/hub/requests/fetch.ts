import { FetchWriter, type Request, resetCodeOf } from "../../session/mod.ts";
import {
  compare,
  DEFAULT_PRIORITY,
  isEmpty,
  type Location,
  type LocationFilter,
  MAX_ID,
  type Params,
  pastRange,
  type Range,
  RequestCode,
  RequestError,
  ResetCode,
  resolveFilter,
} from "../../wire/mod.ts";
import { Turns } from "../../turns.ts";
import type { TrackLog } from "../cache/track_log.ts";
import type { Steps } from "../delivery/workload.ts";
import { forwardable, NO_PUBLISHER } from "../errors.ts";
import { FetchOrder } from "../fetch/order.ts";
import { FetchResponse } from "../fetch/response.ts";
import type { UpstreamFetch } from "../fetch/upstream_fetch.ts";
import type { UpstreamFetches } from "../fetch/upstream_fetches.ts";
import type { Track } from "../track/track.ts";
import { claimLink } from "./link_share.ts";
import type { Serving } from "./serving.ts";

const BEYOND = new RequestError(
  RequestCode.INVALID_RANGE,
  "the range holds no Location up to the Largest Object",
);
const CONDEMNED = new RequestError(RequestCode.MALFORMED_TRACK, "the track has turned out to be malformed");
const OUT_OF_TIME = new RequestError(
  RequestCode.TIMEOUT,
  "FILL_TIMEOUT ran out before the publisher answered",
);

/** How many steps it takes to answer a FETCH and to start its response. */
const ANSWER_STEPS = 20;

/** Serves a FETCH: it finds where the range ends, asking upstream if need be, and starts the response. */
export function serveFetch(request: Request<"FETCH">, serving: Serving): void {
  if (claimLink(serving.scope.track(request.message.track), request, serving)) {
    new FetchService(request, serving).start();
  }
}

class FetchService {
  priority: number;
  readonly descending: boolean;
  readonly #request: Request<"FETCH">;
  readonly #serving: Serving;
  readonly #track: Track;
  readonly #upstreamFetches: UpstreamFetches;
  readonly #params: Params;
  readonly #filter: LocationFilter;
  readonly #startedAt: number;
  readonly #fillTimeout: number;
  #stopProbing?: () => void;
  #response?: FetchResponse;

  constructor(request: Request<"FETCH">, serving: Serving) {
    const track = serving.scope.track(request.message.track);
    const { params } = request.message;
    this.priority = params.priority ?? DEFAULT_PRIORITY;
    this.descending = params.descending ?? false;
    this.#request = request;
    this.#serving = serving;
    this.#track = track;
    this.#upstreamFetches = track.upstreamFetches(serving.reach);
    this.#params = params;
    this.#fillTimeout = this.#upstreamFetches.budgetFor(params.fillTimeout);
    this.#filter = params.filter ?? { kind: "none" };
    this.#startedAt = track.clock.now();
    const release = track.hold();
    request.listener = {
      update: ({ params }) => this.#update(params),
      revoked: (cause) => this.#response?.fail(resetCodeOf(cause)),
    };
    request.over.then(() => {
      this.#stopProbing?.();
      this.#response?.fail(ResetCode.CANCELLED);
      release();
    });
  }

  start(): void {
    const prepared = this.#upstreamFetches.prepare({ cacheOnly: this.#fillTimeout === 0 });
    if (prepared) this.#serving.session.spawn(prepared.then(() => this.#request.ended || this.#begin()));
    else this.#begin();
  }

  #begin(): void {
    const track = this.#track;
    const filter = this.#filter;
    const { start, end } = resolveFilter(filter, undefined);
    if (filter.kind === "next" || isEmpty({ start, end })) return this.#request.reject(BEYOND);
    if (track.publishers.upstreams.upToDate || this.#upstreamFetches.candidates.length === 0) {
      return this.#answer();
    }

    // What is held is of use only if it came from a publisher who is still here.
    const { log } = track;
    const largest = this.#upstreamFetches.sessionsFor(log).length > 0 ? log.largest : undefined;
    const cacheOnly = this.#fillTimeout === 0;
    if (largest && (log.final || compare(end, largest) <= 0 || cacheOnly)) return this.#answer();
    if (cacheOnly) return this.#request.reject(OUT_OF_TIME);
    if (!largest || filter.kind === "relative" || compare(start, largest) >= 0) {
      return this.#probe(filter, !!largest);
    }
    this.#probe({
      kind: "absolute",
      start: largest,
      end: filter.kind === "absolute" ? filter.end : undefined,
    }, true);
  }

  /** @param holds Whether the log is good for an answer if upstream gives none. */
  #probe(filter: LocationFilter, holds: boolean): void {
    const track = this.#track;
    const fetch = this.#upstreamFetches.probe(filter, this.descending);
    const failed = (error: RequestError) => {
      if (error.code !== RequestCode.INVALID_RANGE || filter === this.#filter) {
        // Whoever else has announced the namespace may know nothing of a track that has ended.
        const isAllThatIsLeft = error.code === RequestCode.DOES_NOT_EXIST && track.log.final;
        return isAllThatIsLeft || (holds && error.code !== RequestCode.INVALID_RANGE)
          ? this.#answer()
          : this.#request.reject(error);
      }
      track.publishers.distrust();
      this.#probe(this.#filter, false);
    };
    const budget = this.#budget;
    const timer = budget === Infinity ? undefined : track.clock.after(budget, () => {
      stop();
      failed(OUT_OF_TIME);
    });
    const conclude = () => {
      const answer = fetch.answer!;
      if (this.#request.ended) return;
      if (answer instanceof RequestError) {
        stop();
        return failed(forwardable(answer));
      }
      this.#answer(fetch, answer.end);
      stop();
    };
    let answered = false;
    // Any number of requests may share the probe, so they are answered in turns.
    const check = () => {
      if (!fetch.answer || answered) return;
      answered = true;
      timer?.cancel();
      Turns.of(track.clock).run(this.#serving.session, answering(conclude));
    };
    const stop = this.#stopProbing = () => {
      timer?.cancel();
      fetch.leave(check);
    };
    fetch.join(check);
    check();
  }

  get #budget(): number {
    return this.#fillTimeout - (this.#track.clock.now() - this.#startedAt);
  }

  #answer(probe?: UpstreamFetch, largest: Location | undefined = this.#track.log.largest): void {
    const track = this.#track;
    const log = probe?.log ?? track.log;
    if (log.condemned) return this.#request.reject(CONDEMNED);
    // An earlier answer from upstream may have stopped at the end of a whole Group, which is no Object.
    const asked = resolveFilter(this.#filter, largest).end;
    if (largest && compare(asked, largest) > 0) largest = log.lastPossible(largest);
    const range = pastRange(this.#filter, largest);
    if (!range) return this.#request.reject(largest || track.live ? BEYOND : NO_PUBLISHER);
    const endOfTrack = log.final !== undefined && compare(range.end, log.final) >= 0;
    const atLargest = compare(range.end, asked) < 0 ||
      (compare(range.end, largest!) === 0 && range.end.object !== MAX_ID);
    const params = { incarnation: track.publishers.nameOf(log) };
    const properties = log.propertiesFor(this.#params);
    this.#request.accept({ kind: "FETCH_OK", end: range.end, atLargest, endOfTrack, params, properties });
    if (!this.#request.ended) this.#respond(log, range, probe);
  }

  #respond(log: TrackLog, range: Range, probe: UpstreamFetch | undefined): void {
    const { session, sendLoop, rangeFilters } = this.#serving;
    const { descending } = this;
    this.#response = new FetchResponse({
      name: this.#track.name,
      log,
      upstreamFetches: this.#upstreamFetches,
      sendLoop,
      probe,
      rangeFilters,
      requester: this,
      order: new FetchOrder(range, descending),
      budget: this.#budget,
      askedAt: this.#startedAt,
      open: (owner) => FetchWriter.open(session, { id: this.#request.message.id, range, descending }, owner),
      done: (failure) => failure === undefined ? this.#request.finish() : this.#request.cancel(failure),
    });
  }

  #update({ priority }: Params): void {
    this.priority = priority ?? this.priority;
    this.#request.answerUpdate({});
    this.#response?.reorder();
  }
}

function* answering(answer: () => void): Steps {
  answer();
  yield ANSWER_STEPS;
}
