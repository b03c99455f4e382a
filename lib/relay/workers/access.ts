/** A Worker's sessions are decided on the first thread, which has the keys, the hook and the auth service's queues. */

import type { BirpcReturn } from "birpc";
import type { Decide, Grant, SessionRequest, Verdict, Verifier } from "../../auth/mod.ts";
import { RequestError } from "../../wire/mod.ts";
import type { AccessSources } from "../session_access.ts";

/** What a Worker needs to know at its start. With neither member the relay is open to all. */
export interface AccessPlan {
  readonly keyIds?: string[];
  readonly decides: boolean;
}

/** What a Worker asks. */
export interface AccessCalls {
  verify(token: string): Promise<{ grant: Grant } | { code: number; reason: string }>;
  decide(request: SessionRequest, asking: { question: number; isRecheck: boolean }): Promise<Verdict>;
  /** The session of a question has ended. */
  withdraw(question: number): void;
}

/** Answers one Worker. */
export function accessCalls({ keyring, decide }: { keyring?: Verifier; decide?: Decide }): AccessCalls {
  const questions = new Map<number, AbortController>();
  return {
    async verify(token) {
      const verdict = await keyring!.verify(token);
      return verdict instanceof RequestError
        ? { code: verdict.code, reason: verdict.message }
        : { grant: verdict };
    },
    decide(request, { question, isRecheck }) {
      const wanted = new AbortController();
      questions.set(question, wanted);
      return decide!(request, { isRecheck, signal: wanted.signal }).finally(() => questions.delete(question));
    },
    withdraw: (question) => questions.get(question)?.abort(),
  };
}

/** Stands in, on a Worker, for what decides on the first thread. */
export class RemoteAccess {
  readonly sources: AccessSources;
  readonly #main: BirpcReturn<AccessCalls, object>;
  readonly #watchers = new Set<() => void>();
  #keyIds: readonly string[];
  #questions = 0;

  constructor(main: BirpcReturn<AccessCalls, object>, { keyIds, decides }: AccessPlan) {
    this.#main = main;
    this.#keyIds = keyIds ?? [];
    this.sources = { keyring: keyIds && this.#verifier(), decide: decides ? this.#decide : undefined };
  }

  /** The relay's keys now have these IDs. */
  rekey(ids: string[]): void {
    this.#keyIds = ids;
    for (const watcher of this.#watchers) watcher();
  }

  #verifier(): Verifier {
    return {
      now: Date.now,
      has: (id) => this.#keyIds.includes(id),
      watch: (watcher) => {
        this.#watchers.add(watcher);
        return () => this.#watchers.delete(watcher);
      },
      verify: async (token) => {
        const answer = await this.#main.verify(token);
        return "grant" in answer ? answer.grant : new RequestError(answer.code, answer.reason);
      },
    };
  }

  readonly #decide: Decide = (request, { isRecheck, signal }) => {
    const question = this.#questions++;
    const withdraw = () => void this.#main.withdraw.asEvent(question);
    signal.addEventListener("abort", withdraw);
    return this.#main.decide(request, { question, isRecheck })
      .finally(() => signal.removeEventListener("abort", withdraw));
  };
}
