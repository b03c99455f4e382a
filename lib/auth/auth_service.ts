import type { Clock } from "../clock.ts";
import { messageOf } from "../transport/log.ts";
import { ADMISSION_KEYS, type SessionRequest } from "./authorize.ts";
import { type CallLimits, CallQueue } from "./call_queue.ts";
import { type Answer, ConnectionError, Endpoint } from "./endpoint.ts";
import { ANSWER_MS, type Asking, type Verdict, verdictOf } from "./verdict.ts";

const MAX_ANSWER_BYTES = 64 * 1024;

const NEW_SESSIONS: CallLimits = { inFlight: 64, waiting: 4096, wait: 2000 };

/** A session has one recheck at a time, so the limit on sessions bounds those that wait. */
const RECHECKS: CallLimits = { inFlight: 64, waiting: Infinity, wait: 10_000 };

/** A `ttl` is at least this many seconds, so that the service is not asked in a tight loop. */
const MIN_TTL = 0.1;

/** A `ttl` is lengthened at random by up to this share of it, and up to so many seconds. */
const SPREAD = { share: 0.1, most: 30 };

/** The statuses with which a service means to refuse. Any other may be a mistake, and is logged. */
const REFUSALS = [401, 402, 403];

/** The operator's HTTP service that decides on each session. */
export class AuthService {
  readonly #endpoint: Endpoint;
  /** New sessions and rechecks queue apart, so that a flood of either does not starve the other. */
  readonly #newSessions: CallQueue;
  readonly #rechecks: CallQueue;

  constructor(url: string, clock: Clock) {
    this.#endpoint = new Endpoint(url, { time: ANSWER_MS, size: MAX_ANSWER_BYTES });
    this.#newSessions = new CallQueue(clock, NEW_SESSIONS);
    this.#rechecks = new CallQueue(clock, RECHECKS);
  }

  /** Asks the service about a session. */
  async decide(request: SessionRequest, { isRecheck, signal }: Asking): Promise<Verdict> {
    const { token, path, query, peer, origin, transport } = request;
    const queue = isRecheck ? this.#rechecks : this.#newSessions;
    const call = () => this.#endpoint.call({ token, path, query, peer, origin, transport });
    const verdict = await verdictOf(
      queue.run(isRecheck ? () => withRetry(call, signal) : call, { address: peer, signal }).then(
        admissionIn,
      ),
      (error) => `the auth service at ${this.#endpoint.name} failed: ${messageOf(error)}`,
    );
    if (verdict.kind !== "admitted" || verdict.terms.ttl === undefined) return verdict;
    return { ...verdict, terms: { ...verdict.terms, ttl: spread(verdict.terms.ttl) } };
  }

  /** Gives up the calls in flight. Those that wait are withdrawn as their sessions end. */
  close(): void {
    this.#endpoint.close();
  }
}

/** A server may close an idle connection just as a call goes out on it, which is no reason to end a session. */
function withRetry(call: () => Promise<Answer>, signal: AbortSignal): Promise<Answer> {
  return call().catch((error) =>
    error instanceof ConnectionError && !signal.aborted ? call() : Promise.reject(error)
  );
}

/** The answer as a hook would give it. Throws a RangeError that quotes none of it, since it may repeat the token. */
function admissionIn({ status, text }: Answer): object | false {
  if (REFUSALS.includes(status)) return false;
  if (status !== 200) throw new RangeError(`it answered ${status}, where 200 admits and 403 refuses`);
  if (text.trim() === "") return {};
  let json;
  try {
    json = JSON.parse(text);
  } catch {
    throw new RangeError("its answer is not JSON");
  }
  if (json === null || typeof json !== "object" || Array.isArray(json)) {
    throw new RangeError("its answer is not a JSON object");
  }
  // A user's ID is often a number. A larger one has lost digits in parsing, and could name another user.
  if (Number.isSafeInteger(json.subject)) json.subject = String(json.subject);
  return Object.fromEntries(Object.entries(json).filter(([key]) => ADMISSION_KEYS.includes(key)));
}

/** Sessions that came together, as after a restart, are not all to be checked together from then on. */
function spread(ttl: number): number {
  return Math.max(ttl, MIN_TTL) + Math.random() * Math.min(ttl * SPREAD.share, SPREAD.most);
}
