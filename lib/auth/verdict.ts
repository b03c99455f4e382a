/** How a session's access is asked for. Questions and answers are plain data, so that they can cross threads. */

import { inspect } from "node:util";
import { type Clock, untilAborted, within } from "../clock.ts";
import { type Authorize, type SessionRequest, type Terms, termsOf } from "./authorize.ts";
import { AuthUnavailableError } from "./unavailable_error.ts";

/** How long a hook or an auth service may take. */
export const ANSWER_MS = 2000;

/** What was decided. `faulty` is an answer that makes no sense, and `unavailable` is none for now. */
export type Verdict =
  | { readonly kind: "admitted"; readonly terms: Terms }
  | { readonly kind: "refused" }
  | { readonly kind: "faulty" | "unavailable"; readonly cause: string };

/** The circumstances of a question. */
export interface Asking {
  /** Whether the session has been admitted before. */
  readonly isRecheck: boolean;
  /** Aborted when the session ends. */
  readonly signal: AbortSignal;
}

/** Decides on a session within a bounded time, and never rejects. */
export type Decide = (request: SessionRequest, asking: Asking) => Promise<Verdict>;

/** The verdict in an answer of the kind that a hook gives. `explain` puts a failure into words for the log. */
export async function verdictOf(
  answer: Promise<unknown>,
  explain: (error: unknown) => string,
): Promise<Verdict> {
  try {
    const terms = termsOf(await answer);
    return terms ? { kind: "admitted", terms } : { kind: "refused" };
  } catch (error) {
    return { kind: error instanceof AuthUnavailableError ? "unavailable" : "faulty", cause: explain(error) };
  }
}

/** Decides by an application's hook. */
export function decideByHook(authorize: Authorize, clock: Clock): Decide {
  const ask = async (request: SessionRequest, ended: AbortSignal) => {
    const wanted = new AbortController();
    const call = async () => ({ answer: await authorize(request, { signal: wanted.signal }) });
    ended.addEventListener("abort", () => wanted.abort());
    const outcome = await within(clock, ANSWER_MS, untilAborted(call(), ended));
    if (outcome) return outcome.answer;
    wanted.abort();
    throw new Error(`it gave no answer in ${ANSWER_MS} ms`);
  };
  return (request, { signal }) =>
    verdictOf(ask(request, signal), (error) => `\`authorize\` failed: ${inspect(error)}`);
}
