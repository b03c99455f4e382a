import { getLogger } from "@logtape/logtape";
import { within } from "../clock.ts";
import { ringCheckTrack, type Session } from "../session/mod.ts";
import { SessionCode } from "../wire/mod.ts";

const log = getLogger(["sluice", "link"]);

/** How long a check may stay unanswered before it is cancelled. */
const ANSWER_MS = 10_000;

/** How long requests wait for a check, which a relay further up holds while it dials an upstream that is down. */
const HOLD_MS = 1000;

/** How many relays a check may pass. */
const MAX_HOPS = 32;

/** A check with a longer entry is forged, and might not fit in a track name once another entry is added. */
const MAX_SIGNATURE = 100;

/** A path that begins with the same segments eight times over. */
const SPIRAL = /^(\/.+?)\1{7}(?:\/|$)/;

/**
 * Whether a scope's path has grown as it does on each turn of a ring with a path in an upstream URL. This stops such
 * a ring where a member passes no checks on. Logs a warning if so.
 */
export function spirals(path: string): boolean {
  if (!SPIRAL.test(path)) return false;
  log.warn("Upstream is not asked for a scope whose path repeats itself, as in a ring of upstreams");
  return true;
}

/**
 * Checks each of one link's sessions for a ring of upstreams before the session is used. Whichever session of a ring
 * is checked last finds the ring, unless another session has been cut already.
 */
export class RingGuard {
  readonly #signature: string;
  readonly #checks = new WeakMap<Session, Promise<void>>();
  readonly #cleared = new WeakSet<Session>();
  #hold = HOLD_MS;

  /** `signature` is the name by which this relay knows itself in a check. */
  constructor(signature: string) {
    this.#signature = signature;
  }

  /** Whether the session may carry requests. Only a Sluice relay is sent a check. */
  allows(session: Session): boolean {
    return !session.peerIsRelay || this.#cleared.has(session);
  }

  /** Resolves once the session may carry requests, and starts its check if need be. */
  async clear(session: Session): Promise<void> {
    if (this.allows(session)) return;
    if (!this.#checks.has(session)) this.#checks.set(session, this.#check(session));
    await this.#checks.get(session);
  }

  /** Whether another relay's check comes back to its first sender. `open` gives the session to pass the check on to. */
  async pass(
    passed: readonly string[],
    { open, cancelled }: { open(): Promise<Session | undefined>; cancelled: Promise<void> },
  ): Promise<boolean> {
    // A ring that the first sender only hangs on is left to the checks of the ring's members.
    if (passed.includes(this.#signature)) return passed[0] === this.#signature;
    if (passed.length >= MAX_HOPS || passed.some(({ length }) => length > MAX_SIGNATURE)) return false;
    const session = await Promise.race([cancelled, open()]);
    return session?.peerIsRelay ? ask(session, [...passed, this.#signature], cancelled) : false;
  }

  async #check(session: Session): Promise<void> {
    const verdict = ask(session, [this.#signature]).then((found) => {
      if (!found) return;
      log.warn(
        "The upstreams form a ring: the link of session {session} leads back to this relay, so it brings only " +
          "what is published at the next relay. Correct --upstream",
        { session: session.id },
      );
      if (!this.#cleared.has(session)) return;
      // The requests that were sent ahead of this late answer are going round the ring.
      this.#hold = ANSWER_MS;
      session.close(SessionCode.NO_ERROR, "the upstreams form a ring");
    });
    await within(session.clock, this.#hold, verdict);
    this.#cleared.add(session);
  }
}

/** What a link asks of its guard. */
export type Guard = Pick<RingGuard, "allows" | "clear" | "pass">;

/** The guard of a link to the relay's first thread, which checks the link to upstream and signs for the relay. */
export const THROUGH_FIRST_THREAD: Guard = {
  allows: () => true,
  clear: () => Promise.resolve(),
  async pass(passed, { open, cancelled }) {
    const session = await Promise.race([cancelled, open()]);
    return session ? ask(session, passed, cancelled) : false;
  },
};

/** Sends a check, and resolves with whether it came back to the first of the relays that it has passed. */
async function ask(session: Session, passed: readonly string[], cancelled?: Promise<void>): Promise<boolean> {
  if (!session.takesRequests) return false;
  const request = session.request({ kind: "TRACK_STATUS", track: ringCheckTrack(passed), params: {} });
  request.listener = { message: () => request.accepted && request.finish() };
  cancelled?.then(() => request.cancel());
  await within(session.clock, ANSWER_MS, request.over);
  request.cancel();
  return request.accepted;
}
