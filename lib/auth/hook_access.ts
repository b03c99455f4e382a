import type { Permit, Request, Session } from "../session/mod.ts";
import { Turns, type Work } from "../turns.ts";
import { type Params, type RequestError, SessionCode } from "../wire/mod.ts";
import type { Access, AccessPolicy } from "./access.ts";
import type { SessionRequest } from "./authorize.ts";
import { type Claim, claimOf, covers, REVOKE_STEPS, textsOf, unauthorized } from "./claim.ts";
import { allows, type Rights } from "./grant.ts";
import type { Decide, Verdict } from "./verdict.ts";

/** How each refusal is counted, and what it closes a session with. Clients come back after INTERNAL_ERROR. */
const REFUSALS = {
  refused: ["unauthorized", SessionCode.UNAUTHORIZED, "access is refused"],
  faulty: ["unauthorized", SessionCode.UNAUTHORIZED, "access could not be checked"],
  unavailable: ["authUnavailable", SessionCode.INTERNAL_ERROR, "access cannot be checked for now"],
} as const;

/** What a {@linkcode HookAccess} asks, and about whom. */
export interface HookPolicy extends AccessPolicy {
  readonly decide: Decide;
  readonly request: SessionRequest;
}

/**
 * What one session may do, as the application's hook or the auth service last said. While that is asked again, its
 * last answer holds. The next one then closes the session, or revokes the requests that it does not allow.
 */
export class HookAccess implements Access {
  subject?: string;
  readonly #session: Session;
  readonly #policy: HookPolicy;
  readonly #claims = new Set<Claim>();
  /** Takes turns apart from the session, so that a revocation does not wait behind the session's other work. */
  readonly #owner = { guard: (callback: () => void) => this.#session.guard(callback) };
  #rights: readonly Rights[] = [];
  #token: string | null;
  #profile?: string;

  constructor(session: Session, policy: HookPolicy) {
    this.#session = session;
    this.#policy = policy;
    this.#token = policy.request.token;
  }

  enter(): Promise<void> {
    return this.#review();
  }

  check(request: Request): Promise<Permit | RequestError> {
    const claim = claimOf(request);
    this.#note(request.message.params);
    return Promise.resolve(this.#objection(claim) ?? this.#permit(claim));
  }

  follow(request: Request): Permit | undefined {
    // The relay's only TRACK_STATUS is the one that asks for a receipt.
    return request.is("TRACK_STATUS") ? undefined : this.#permit(claimOf(request));
  }

  #permit(claim: Claim): Permit {
    this.#claims.add(claim);
    claim.request.over.then(() => this.#claims.delete(claim));
    return {
      sees: (namespace) => this.#rights.some((each) => allows(each, "subscribe", namespace)),
      renew: (params) => {
        this.#note(params);
        const namespace = params.prefix ?? claim.namespace;
        const refusal = this.#objection({ ...claim, namespace });
        if (!refusal) claim.namespace = namespace;
        return Promise.resolve(refusal);
      },
    };
  }

  /** A client renews its token by presenting another, which the hook sees when it is next asked. */
  #note(params: Params): void {
    this.#token = textsOf(params).at(-1) ?? this.#token;
  }

  #objection(claim: Claim): RequestError | undefined {
    if (this.#rights.some((rights) => covers(rights, claim))) return undefined;
    this.#session.meter.refuse("unauthorized");
    return unauthorized("this session is not allowed that");
  }

  async #review(): Promise<void> {
    const session = this.#session;
    const verdict = await this.#ask();
    if (!session.isOpen) return;
    if (verdict.kind !== "admitted") return this.#refuse(verdict);
    const { terms } = verdict;
    if (!this.#adopt(terms.profile)) {
      const cause = `this relay has no profile named ${JSON.stringify(terms.profile)}`;
      return this.#refuse({ kind: "faulty", cause });
    }
    this.subject ??= terms.subject;
    this.#rights = [this.#policy.open, terms];
    if (this.#claims.size > 0) Turns.of(session.clock).run(this.#owner, this.#revoke());
    if (terms.ttl !== undefined) session.after(terms.ttl * 1000, () => session.spawn(this.#review()));
  }

  #ask(): Promise<Verdict> {
    const { decide, request } = this.#policy;
    const ended = new AbortController();
    const forget = this.#session.onClose(() => ended.abort());
    const asking = { isRecheck: this.#rights.length > 0, signal: ended.signal };
    return decide({ ...request, token: this.#token }, asking).finally(forget);
  }

  /** Only a change is passed on, so that a new answer does not undo a reshaping through the API or a handle. */
  #adopt(profile: string | undefined): boolean {
    if (profile !== this.#profile && !this.#policy.adopt(profile)) return false;
    this.#profile = profile;
    return true;
  }

  *#revoke(): Work {
    for (const claim of this.#claims) {
      const refusal = claim.request.ended ? undefined : this.#objection(claim);
      if (refusal) claim.request.revoke(refusal);
      yield refusal ? REVOKE_STEPS : 1;
    }
  }

  #refuse(verdict: Exclude<Verdict, { kind: "admitted" }>): void {
    if ("cause" in verdict) this.#session.log.warn("refused, since {cause}", { cause: verdict.cause });
    const [cause, code, reason] = REFUSALS[verdict.kind];
    this.#session.expel(cause, code, reason);
  }
}
